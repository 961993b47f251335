// The document arrives as JSON, and a string is never read as markup, so users' text stays text.
#let data = json(bytes(sys.inputs.document))
#let tone-colours = (good: rgb("#009e73"), warning: rgb("#e69f00"), serious: rgb("#d55e00"))

#set document(title: data.title, date: none)
#set page(paper: "a4", margin: (x: 18mm, y: 20mm), footer: context {
  set text(8pt, luma(90))
  grid(columns: (1fr, auto), data.title, counter(page).display("1 of 1", both: true))
})
#set text(font: "Libertinus Serif", size: 10pt, lang: "en", ligatures: false)
#show heading: set block(above: 1.6em, below: 0.9em)

#let render-table(part) = {
  block(sticky: true, above: 1.3em, below: 0.6em, strong(part.caption))
  set text(if part.columns.len() > 7 { 7.5pt } else { 8.5pt }, number-width: "tabular")
  table(
    columns: part.widths.map(width => width * 1fr),
    stroke: (x, y) => (bottom: if y == 0 { 0.7pt } else { 0.3pt + luma(190) }, top: if y == 0 { 0.7pt }),
    inset: (x: 3.5pt, y: 4pt),
    table.header(..part.columns.map(strong)),
    ..part.rows.flatten().map(cell => table.cell(breakable: cell.len() > 600, cell)),
  )
  if part.note != "" { block(above: 0.6em, text(luma(70), part.note)) }
}

#title(data.title)
#for section in data.sections {
  heading(section.title)
  for part in section.blocks {
    if part.kind == "table" {
      render-table(part)
    } else if part.kind == "chart" {
      block(breakable: false, above: 1.3em)[
        #strong(part.title)

        #image(bytes(part.svg), format: "svg", alt: part.title, width: calc.min(part.width * 0.62pt, 174mm))
      ]
    } else if part.tone in tone-colours {
      block(stroke: (left: 2pt + tone-colours.at(part.tone)), inset: (left: 7pt, y: 3pt), part.text)
    } else {
      par(text(if part.tone == "note" { 9pt } else { 10pt }, part.text))
    }
  }
}
