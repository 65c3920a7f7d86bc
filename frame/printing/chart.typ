// A trend against its limits. Every position is given as a share of the plot, from its lower left corner.
#let chart(it, ink, grey, tones) = block(breakable: false, above: 1.4em, {
  let (width, height, left) = (158mm, 34mm, 14mm)
  let at((x, y)) = (left + x * width, (1 - y) * height)
  let trace(points, stroke) = place(curve(
    stroke: stroke, curve.move(at(points.first())), ..points.map(point => curve.line(at(point))),
  ))
  let centred(position, body) = place(
    dx: at(position).first() - 15mm, dy: at(position).last() - 5mm,
    box(width: 30mm, height: 10mm, align(center + horizon, body)),
  )
  let marks = (
    pass: circle(radius: 1.1pt, fill: ink),
    undetermined: text(8pt, tones.warn, weight: "bold", "?"),
    out_of_trend: polygon.regular(size: 6.5pt, vertices: 3, fill: tones.warn),
    fail: square(size: 5pt, fill: tones.bad),
  )
  block(below: 1em, text(8.5pt, weight: "semibold", it.text))
  set text(7pt, grey)
  box(width: 100%, height: height + 5mm, {
    for (y, label) in it.y_ticks {
      trace(((0, y), (1, y)), 0.3pt + luma(215))
      place(dy: (1 - y) * height - 2.5pt, box(width: left - 2mm, align(right, label)))
    }
    for (x, label) in it.x_ticks { centred((x, -0.1), label) }
    for (x, label) in it.at("events", default: ()) {
      trace(((x, 0), (x, 1)), 0.7pt + grey)
      centred((x, 1.05), label)
    }
    for line in it.limits { trace(line, (paint: tones.bad, thickness: 0.8pt, dash: "dashed")) }
    for line in it.alerts { trace(line, (paint: tones.warn, thickness: 0.7pt, dash: "dotted")) }
    for line in it.at("curves", default: (it.points.map(point => point.at),)) { trace(line, 0.5pt + ink) }
    for point in it.points {
      centred(point.at, marks.at(point.mark))
      if point.is_bound { centred(point.at, circle(radius: 4.5pt, stroke: 0.5pt + ink)) }
    }
  })
})
