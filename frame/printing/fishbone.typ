// A cause-and-effect diagram: half of the bones lean onto the spine from above, and half from below.
#let fishbone(it, ink, grey, tones, typed) = block(breakable: false, width: 100%, {
  set text(7pt)
  let (width, lean, count) = (47mm, 7mm, calc.quo(it.bones.len(), 2))
  let looks = (
    open: words => typed("? " + words),
    confirmed: words => text(tones.bad, weight: "bold", typed(words)),
    ruled_out: words => text(grey, strike(typed(words))),
  )
  let labels(bone, is_above) = {
    let lines = (
      text(8pt, ink, weight: "bold", bone.name),
      ..bone.causes.map(cause => looks.at(cause.outcome)(cause.text)),
    )
    let ordered = if is_above { lines } else { lines.rev() }
    block(width: width, inset: (right: lean + 1mm, y: 2mm), align(right, stack(spacing: 2.2mm, ..ordered)))
  }
  context {
    let sides = (it.bones.slice(0, count), it.bones.slice(count))
    let heights = sides.map(bones => calc.max(16mm, ..bones.map(bone => measure(labels(bone, true)).height)))
    let side(number) = stack(dir: ltr, ..sides.at(number).map(bone => {
      let (height, is_above) = (heights.at(number), number == 0)
      let (tip, root) = if is_above { (0mm, height) } else { (height, 0mm) }
      box(width: width, height: height, {
        place(line(start: (width - lean, tip), end: (width - 1mm, root), stroke: 0.8pt + ink))
        align(if is_above { top } else { bottom }, labels(bone, is_above))
      })
    }))
    let head = block(width: 32mm, inset: 2.5mm, radius: (right: 5mm), stroke: 1.2pt + ink, {
      text(8pt, weight: "bold", typed(it.text))
    })
    // A tall head needs room beyond short bones.
    let half = measure(head).height / 2
    v(calc.max(0mm, half - heights.first()))
    box(width: 100%, {
      place(dy: heights.first(), line(length: count * width, stroke: 1.6pt + ink))
      place(dx: count * width, dy: heights.first() - half, head)
      stack(side(0), side(1))
    })
    v(calc.max(0mm, half - heights.last()))
  }
})
