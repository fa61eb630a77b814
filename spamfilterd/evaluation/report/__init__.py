"""The HTML report: one page that loads nothing, built from the files in this folder."""
