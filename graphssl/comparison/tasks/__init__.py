"""All that differs between comparing classes, numbers and tags. Each has a subclass of `Labels`."""
