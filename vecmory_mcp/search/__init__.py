"""Finding memories: by vector, by keyword, through links, and judging whether any stands out."""
