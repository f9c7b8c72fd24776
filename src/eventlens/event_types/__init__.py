"""What kind of occasion an event or a picture shows: the nine classes of MediaEval 2013."""
