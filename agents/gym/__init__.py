"""One seat against opponents, in the forms that single-agent trainers take."""
