"""The event graph: series and trips above events, days and sub-events below them."""
