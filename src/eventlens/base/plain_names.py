"""The names of events that have no words. They tell nothing of what happened."""

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
# Each part of the day, and the hour at which it begins.
PARTS = {"morning": 5, "afternoon": 12, "evening": 18, "night": 23}
WEEKEND, DAYS, PHOTOS, POSTS = "Weekend", "A few days", "Photos", "Posts"
SCREENSHOTS, DOCUMENTS = "Screenshots", "Documents"
UNTITLED = "Untitled"  # In stores of format 1.

PLAIN_NAMES = (
    *WEEKDAYS,
    *(f"{day} {part}" for day in WEEKDAYS for part in PARTS),
    *(WEEKEND, DAYS, PHOTOS, POSTS, SCREENSHOTS, DOCUMENTS, UNTITLED),
)
