"""Views draw the records of a study. They fit nothing."""
