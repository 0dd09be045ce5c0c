"""Run folders, HTML pages, CSV and JUnit. Import the module that you need: this one loads nothing."""
