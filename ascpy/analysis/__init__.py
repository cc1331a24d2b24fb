"""Facts about IR. Each kind has one analysis, and none of them changes an op."""
