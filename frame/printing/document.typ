// The layout of every document. `blocks.py` describes the data. A string is shown as it is, never evaluated.
#import "chart.typ": chart
#import "fishbone.typ": fishbone
#let data = json(bytes(sys.inputs.content))

#let ink = rgb("#17375e")
#let grey = luma(90)
#let rule = 0.4pt + luma(190)
#let tones = (good: rgb("#14632e"), bad: rgb("#a4161a"), warn: rgb("#7d5200"))

// Compiling a pattern takes far longer than laying out a cell, so each is compiled once.
#let long-code = regex("[!-~\p{Latin}\p{Cyrillic}\p{Greek}]{24,}")
#let line-end = regex("\r\n|\r|\n")
#let from-the-right = regex("^\P{L}*[\p{Arabic}\p{Hebrew}]")

// What a user typed. A line that begins in Arabic or Hebrew runs from the right.
#let typed(words) = for line in words.split(line-end) {
  set text(dir: rtl) if line.contains(from-the-right)
  // A long code would otherwise run over the next column.
  let shown = if line.contains(long-code) {
    show long-code: code => code.text.clusters().map(box).join()
    line
  } else { line }
  block(width: 100%, spacing: 0.62em, par(shown))
}
#let small(words) = text(7.5pt, grey, typed(words))
// Most cells are one ordinary line, which is laid out far sooner without a block of its own.
#let is-ordinary(words) = not (words.contains(line-end) or words.contains(long-code) or words.contains(from-the-right))
#let cell(value) = {
  set text(tones.at(value.tone), weight: "semibold") if value.tone in tones
  if value.note == "" and is-ordinary(value.text) { value.text } else { typed(value.text) }
  if value.note != "" { text(weight: "regular", small(value.note)) }
}
// A short row stays on one page. A long one must be able to break, or it would run off the page.
#let table-cell(value) = table.cell(
  breakable: value.text.len() + value.note.len() > 200 or (value.text + value.note).split("\n").len() > 8,
  cell(value),
)

#set document(title: data.title + ": " + data.subject)
#set text(
  9pt,
  lang: data.language,
  font: (
    "Noto Sans", "Noto Sans Arabic", "Noto Sans Thai", "DejaVu Sans Mono", "Noto Sans CJK SC",
  ),
)
#set par(leading: 0.62em)
#set page(
  "a4",
  margin: (x: 18mm, top: 24mm, bottom: 22mm),
  header: context if counter(page).get().first() > 1 {
    set text(7.5pt, grey)
    grid(columns: (1fr, auto), gutter: 1em, data.title + " · " + data.subject, data.number)
  },
  footer: context {
    set text(7.5pt, grey)
    let numbers = data.page.replace("%(page)s", str(here().page())).replace("%(pages)s", str(counter(page).final().first()))
    let marks = (data.example, data.watermark).filter(mark => mark != "").join(" · ")
    grid(
      columns: (1fr, auto, auto), stroke: (top: rule), inset: (x, _) => (top: 5pt, left: x * 1em),
      data.printed, text(tones.bad, weight: "bold", marks), numbers,
    )
  },
  background: if data.watermark != "" { rotate(-40deg, text(84pt, luma(235), weight: "bold", data.watermark)) },
)
#show heading: set text(ink)
#show heading.where(level: 1): set text(11.5pt)
#show heading.where(level: 1): set block(above: 1.6em, below: 0.75em)
#show heading.where(level: 2): set text(9.5pt)
#show heading.where(level: 2): set block(above: 1.3em, below: 0.65em)

#let layouts = (
  heading: it => heading(level: it.level, it.text),
  paragraph: it => block(typed(it.text)),
  remark: it => block(text(8pt, grey, typed(it.text))),
  notice: it => block(width: 100%, inset: 8pt, stroke: (left: 3pt + tones.at(it.tone), rest: rule), {
    text(tones.at(it.tone), weight: "bold", typed(it.text))
    it.lines.map(typed).join()
  }),
  facts: it => grid(
    columns: (33mm, 1fr) * it.columns, inset: (y: 4.5pt, right: 8pt), stroke: (bottom: rule),
    ..it.facts.map(fact => (text(8pt, grey, fact.label), cell(fact.value))).flatten(),
  ),
  table: it => {
    set text(8pt)
    table(
      columns: it.widths.map(share => share * 1fr), inset: (x: 4pt, y: 4.5pt), stroke: (x: none, y: rule),
      fill: (_, row) => if row == 0 { rgb("#e8eef6") },
      table.header(..it.headings.map(text.with(ink, weight: "semibold"))),
      ..it.rows.flatten().map(table-cell),
    )
    if "after" in it { small(it.after) }
  },
  fishbone: it => fishbone(it, ink, grey, tones, typed),
  photos: it => grid(columns: (1fr, 1fr), gutter: 4mm, ..it.photos.map(photo => block(breakable: false, {
    image(bytes(photo.svg), width: 100%, height: 64mm, fit: "contain", alt: photo.text)
    align(center, small(photo.text))
  }))),
  chart: it => chart(it, ink, grey, tones),
)

#grid(
  columns: (1fr, auto), align: (left + bottom, right + bottom),
  stroke: (bottom: 1.2pt + ink), inset: (x, _) => (bottom: 9pt, left: x * 1em),
  {
    if data.logo != "" { block(below: 0.8em, image(bytes(data.logo), height: 11mm, alt: data.site)) }
    if data.site != "" { block(below: 1.2em, text(9.5pt, grey, weight: "semibold", data.site)) }
    block(below: 1em, text(19pt, ink, weight: "bold", data.title))
    text(11pt, typed(data.subject))
  },
  {
    if data.example != "" { block(stroke: 0.8pt + tones.bad, inset: 4pt, text(tones.bad, weight: "bold", data.example)) }
    text(11pt, weight: "semibold", data.number)
  },
)
#for it in data.blocks { layouts.at(it.kind)(it) }
