"""Work that starts by itself: on a schedule, a topic or a webhook."""
