"""Find the real-world events in a photo collection or a social media stream."""
