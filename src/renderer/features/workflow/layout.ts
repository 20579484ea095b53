import { Graph, layout, type OrderConstraint, type Point } from '@dagrejs/dagre'

const BOX = { width: 172, height: 54 }
const STACK_GAP = 10
const MARGIN = 14
const COLUMN_GAP = 40
/** With more steps than this, few crossings matter more than the written order. */
const FEW_STEPS = 30

/** A step as the layout sees it: the places of the steps that it needs, and how many boxes it stacks. */
export interface Shape {
  needs: number[]
  boxes: number
}

export interface Layout {
  width: number
  height: number
  /** For each step, its boxes from the top down. */
  boxes: { left: number; top: number; width: number; height: number }[][]
  /** An SVG path for each need. */
  edges: string[]
}

const curve = (from: Point, to: Point) => {
  const middle = (from.x + to.x) / 2
  return `M${from.x} ${from.y}C${middle} ${from.y} ${middle} ${to.y} ${to.x} ${to.y}`
}

/** Joins every start to every end. Two stacks meet in one point, so that the lines add up instead of multiplying. */
function edgePath(starts: Point[], ends: Point[], route: Point[]): string {
  // A route alternates between the gaps and the columns. It crosses a column level, in the room that was left for it.
  const crossings = route.slice(1, -1).filter((_, index) => index % 2 === 1)
  const hubs = starts.length > 1 && ends.length > 1 ? route.slice(1, 2) : []
  const between = crossings.length
    ? crossings.flatMap(({ x, y }) => [-0.5, 0.5].map((side) => ({ x: x + side * BOX.width, y })))
    : hubs
  const stages = [starts, ...between.map((point) => [point]), ends]
  return stages
    .flatMap((stage, index) => stage.flatMap((from) => stages[index + 1]?.map((to) => curve(from, to)) ?? []))
    .join('')
}

/** Steps with the same needs go from the top down as they were written, where dagre would often reverse them. */
function writtenOrder(shapes: Shape[]): OrderConstraint[] {
  const siblings = Map.groupBy(shapes.keys(), (index) => String(shapes[index]?.needs))
  return [...siblings.values()].flatMap((group) =>
    group.slice(1).map((index, place) => ({ left: String(group[place]), right: String(index) })),
  )
}

/** Places steps from left to right. A step's forks and items are one stack, so they stay together and share its edges. */
export function layOut(shapes: Shape[]): Layout {
  const graph = new Graph().setGraph({
    rankdir: 'LR',
    // Several times quicker than the default on hundreds of steps, with much the same picture.
    ranker: 'tight-tree',
    nodesep: 22,
    edgesep: 10,
    ranksep: COLUMN_GAP,
    marginx: MARGIN,
    marginy: MARGIN,
  })
  const pitch = BOX.height + STACK_GAP
  for (const [index, { needs, boxes }] of shapes.entries()) {
    graph.setNode(String(index), { width: BOX.width, height: boxes * pitch - STACK_GAP })
    for (const need of needs) graph.setEdge(String(need), String(index), {})
  }
  layout(graph, { constraints: shapes.length <= FEW_STEPS ? writtenOrder(shapes) : [] })

  const boxes = shapes.map((shape, index) => {
    const { x, y, height } = graph.node(String(index))
    return Array.from({ length: shape.boxes }, (_, place) => ({
      ...BOX,
      left: x - BOX.width / 2,
      top: Math.round(y - height / 2) + place * pitch,
    }))
  })
  const sides = (step: string, offset: number) =>
    boxes[Number(step)]?.map(({ left, top }) => ({ x: left + offset, y: top + BOX.height / 2 })) ?? []
  const edges = graph
    .edges()
    .map((edge) => edgePath(sides(edge.v, BOX.width), sides(edge.w, 0), graph.edge(edge).points))
  const { width, height } = graph.graph()
  return { width, height, boxes, edges }
}
