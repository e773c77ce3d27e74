---- MODULE SVG ----
LOCAL INSTANCE Integers
LOCAL INSTANCE Sequences
LOCAL INSTANCE TLC
SVGElem(tag, attributes, inner, text) == [name |-> tag, attrs |-> attributes, children |-> inner, innerText |-> text]
LOCAL Shape(tag, numbers, more, text) ==
  SVGElem(tag, [key \in DOMAIN numbers |-> ToString(numbers[key])] @@ more, <<>>, text)
Line(fromX, fromY, toX, toY, more) == Shape("line", [x1 |-> fromX, y1 |-> fromY, x2 |-> toX, y2 |-> toY], more, "")
Circle(left, top, radius, more) == Shape("circle", [cx |-> left, cy |-> top, r |-> radius], more, "")
Rect(left, top, wide, high, more) == Shape("rect", [x |-> left, y |-> top, width |-> wide, height |-> high], more, "")
Text(left, top, text, more) == Shape("text", [x |-> left, y |-> top], more, text)
Image(left, top, wide, high, link, more) ==
  [Rect(left, top, wide, high, ("xlink:href" :> link) @@ more) EXCEPT !.name = "image"]
Group(inner, more) == SVGElem("g", more, inner, "")
Svg(inner, more) == SVGElem("svg", more, inner, "")
SVGDoc(inner, left, top, wide, high, more) ==
  LET box == ToString(left) \o " " \o ToString(top) \o " " \o ToString(wide) \o " " \o ToString(high)
      spaces == ("xmlns" :> "http://www.w3.org/2000/svg") @@ ("xmlns:xlink" :> "http://www.w3.org/1999/xlink")
  IN Svg(<<inner>>, spaces @@ [viewBox |-> box] @@ more)
PointOnLine(start, end, parts) == [axis \in {"x", "y"} |-> start[axis] + ((end[axis] - start[axis]) \div parts)]
NodeOfRingNetwork(left, top, radius, index, count) == Primitive
NodesOfDirectedMultiGraph(nodes, edges, options) == Primitive
SVGElemToString(element) == Primitive
SVGSerialize(element, prefix, frame) == Primitive
====
