"""What kind of occasion an event or a picture shows: the nine classes of MediaEval 2013."""

NON_EVENT, UNKNOWN = "non_event", "unknown"
CLASSES = (
    "concert", "conference", "exhibition", "fashion", "protest", "sports", "theater_dance",
    "other", NON_EVENT,
)  # fmt: skip
