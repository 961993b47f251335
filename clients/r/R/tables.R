ID_COLUMNS <- c("code", "specimen", "subject", "source_id")
# It excludes leading zeros and long digit strings, which are identifiers.
NUMBER_PATTERN <- "^(?![0-9]{16,}$)[+-]?((0|[1-9][0-9]*)(\\.[0-9]*)?|\\.[0-9]+)([eE][+-]?[0-9]+)?$"

# Parses a CSV file from the site. The defaults of read.csv would turn "F" into FALSE, "007" into 7 and "NA" into NA.
parse_csv <- function(bytes) {
  if (identical(bytes[1:3], as.raw(c(0xef, 0xbb, 0xbf)))) bytes <- bytes[-(1:3)]
  text <- rawToChar(bytes)
  Encoding(text) <- "UTF-8"
  table <- utils::read.csv(text = text, colClasses = "character", check.names = FALSE, na.strings = "")
  names(table) <- unescape_formulas(names(table))
  table[] <- Map(function(name, cells) {
    is_numeric <- !name %in% ID_COLUMNS && all(grepl(NUMBER_PATTERN, cells[!is.na(cells)], perl = TRUE))
    if (is_numeric) as.numeric(cells) else unescape_formulas(cells)
  }, names(table), table)
  table
}

# The site writes an apostrophe before text that a spreadsheet would evaluate.
unescape_formulas <- function(cells) gsub("(^|[;\t\r\n])'(?='* *[=+@-])", "\\1", cells, perl = TRUE)

# write.csv keeps only 15 significant digits, which can create ties or move a score across a cut-off.
write_csv <- function(table, path) {
  quote_cells <- function(cells) paste0("\"", gsub("\"", "\"\"", enc2utf8(as.character(cells))), "\"")
  columns <- lapply(unname(table), function(values) {
    cells <- if (is.numeric(values)) sprintf("%.17g", as.numeric(values)) else quote_cells(values)
    ifelse(is.na(values), "", cells)
  })
  lines <- c(paste(quote_cells(names(table)), collapse = ","), do.call(paste, c(columns, sep = ",")))
  writeLines(lines, path, useBytes = TRUE)
  path
}

# One row for each JSON object. `prototype` gives each column's name and type, so an empty list has them too.
build_frame <- function(records, prototype) {
  list2DF(Map(function(name, type) {
    vapply(records, function(record) record[[name]] %||% type[NA_integer_], type)
  }, names(prototype), prototype))
}

build_problem_frame <- function(problems) build_frame(problems, list(row = 0L, column = "", message = ""))

parse_time <- function(text) as.POSIXct(text, tz = "UTC", format = "%Y-%m-%dT%H:%M:%OS")

# The table that a block shows, if any: itself, or the one that stands in for a chart.
get_block_table <- function(block) if (block$kind == "table") block else block[["table"]]

build_text_frame <- function(table) {
  cells <- matrix(as.character(unlist(table$rows)), ncol = length(table$columns), byrow = TRUE)
  stats::setNames(as.data.frame(gsub("\n", " ", cells)), unlist(table$columns))
}

extract_tables <- function(sections) {
  frames <- list()
  for (section in sections) {
    for (table in Filter(Negate(is.null), lapply(section$blocks, get_block_table))) {
      frame <- structure(build_text_frame(table), note = table$note)
      frames <- c(frames, stats::setNames(list(frame), paste0(section$title, ": ", table$caption)))
    }
  }
  frames
}

print_sections <- function(sections) {
  prefixes <- list(warning = "Warning: ", serious = "Serious: ")
  format_block <- function(block) {
    if (block$kind == "paragraph") return(strwrap(paste0(prefixes[[block$tone]], block$text)))
    table <- get_block_table(block)
    if (is.null(table)) return(NULL)
    # Not print.data.frame, which wraps long cells apart from their rows and stops at `max.print`.
    rows <- vapply(c(list(table$columns), table$rows), paste, "", collapse = " | ")
    c(table$caption, paste0("  ", gsub("\n", "; ", rows)), strwrap(table$note))
  }
  for (section in sections) {
    lines <- c(paste("==", section$title), unlist(lapply(section$blocks, format_block)))
    writeLines(strip_control_characters(c(lines[nzchar(lines)], "")))
  }
}
