"""A trained model as it leaves its study: for another day, or another hospital."""
