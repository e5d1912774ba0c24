"""Results for people: tables in four formats, and one offline page."""
