#let sheet = json(bytes(sys.inputs.sheet))
#let (across, down) = sheet.grid
#let (width, height) = sheet.size.map(length => length * 1mm)
#set document(title: "Tube labels", date: none)
#set page(paper: sheet.paper, margin: 0pt)
#set text(font: "DejaVu Sans Mono")

#let symbol = 8mm
#let room = width - symbol - 6mm

#for (number, labels) in sheet.labels.chunks(across * down).enumerate() {
  if number > 0 { pagebreak() }
  for (index, label) in labels.enumerate() {
    place(
      dx: (sheet.corner.at(0) + calc.rem(index, across) * sheet.pitch.at(0)) * 1mm,
      dy: (sheet.corner.at(1) + calc.quo(index, across) * sheet.pitch.at(1)) * 1mm,
      block(width: width, height: height, inset: (x: 2mm), align(horizon, grid(
        columns: (symbol, room),
        gutter: 2mm,
        image(bytes(label.svg), format: "svg", width: symbol),
        stack(
          spacing: 1.4mm,
          // A character of this font is 0.61 em wide, and a code must stay on one line.
          text(size: calc.min(9pt, room / (0.61 * label.code.len())), weight: "bold", label.code),
          text(size: 6.5pt, label.position),
        ),
      ))),
    )
  }
}
