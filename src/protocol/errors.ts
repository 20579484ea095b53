/**
 * A failure that the person or the model can act on. Its message names the cause and the next step, and is shown as it is.
 * Any other error is a defect.
 */
export class Refusal extends Error {
  override name = 'Refusal'
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}

/** For a log: a refusal's message, or a defect's stack. */
export function detailOf(error: unknown): string {
  return (error instanceof Error && !(error instanceof Refusal) && error.stack) || messageOf(error)
}
