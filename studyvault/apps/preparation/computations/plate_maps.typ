#let map = json(bytes(sys.inputs.map))
#set document(title: "Plate map", date: none)
#set page(paper: "a4", flipped: true, margin: 10mm)
#set text(font: "DejaVu Sans Mono", size: map.font_size * 1pt)
#set par(leading: 0.35em)

#for (index, plate) in map.plates.enumerate() {
  if index > 0 { pagebreak() }
  table(
    columns: (map.label_width * 1pt,) + (1fr,) * (plate.columns.len() - 1),
    rows: (map.title_height * 1pt, map.heading_height * 1pt, map.row_height * 1pt),
    align: center + horizon,
    inset: 0pt,
    stroke: 0.3pt,
    // The header repeats where a batch is too long for one page.
    table.header(
      table.cell(colspan: plate.columns.len(), stroke: none, align: left, text(11pt, strong(plate.caption))),
      ..plate.columns.map(strong),
    ),
    ..plate.rows.map(row => (strong(row.first()), ..row.slice(1))).flatten(),
  )
}
