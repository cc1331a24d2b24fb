"""From IR to the view objects that the templates print."""
