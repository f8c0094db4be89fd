"""Speaker adaptation: statistics, the estimators that share them, and `auto`."""
