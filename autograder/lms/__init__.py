"""The routes by which work comes in and marks go out, with one file for each platform."""
