import { findGraphFault, type GraphFault, prerequisites, type Step } from '../../../protocol/workflows'

/** Whatever needed the dropped step needs what that one needed, so that the rest keep their order. */
export function dropStep(steps: Step[], dropped: Step): Step[] {
  return steps
    .filter(({ id }) => id !== dropped.id)
    .map((step) => {
      if (!step.needs?.includes(dropped.id)) return step
      const needs = step.needs.flatMap((id) => (id === dropped.id ? prerequisites(dropped) : id))
      return { ...step, needs: [...new Set(needs)].filter((id) => id !== step.id) }
    })
}

/** What can be told without the engine, which also checks agents and models. */
export function findFault(steps: Step[], existing: Step[] = []): GraphFault | undefined {
  const index = steps.findIndex(({ task }) => !task.trim())
  if (index >= 0) return { index, message: `Step "${steps[index]?.id}" has no task.` }
  return findGraphFault(
    steps,
    existing.map(({ id }) => id),
  )
}
