import { z } from 'zod'
import { stripEscapes } from '../../protocol/text'
import { clip } from '../../system/clip'

const OUTPUT_BYTES = 2000

const lines = z.union([z.string(), z.array(z.string()).transform((parts) => parts.join(''))])
const output = z.object({
  text: lines.optional(),
  traceback: z.array(z.string()).optional(),
  data: z.looseObject({ 'text/plain': lines.optional() }).optional(),
})
const notebook = z.object({
  cells: z.array(z.object({ cell_type: z.string(), source: lines, outputs: z.array(output).default([]) })),
})

/** Images and other rich output are only named. Undefined if the text is no notebook. */
export function cellsAsText(text: string): string | undefined {
  try {
    return notebook
      .parse(JSON.parse(text))
      .cells.flatMap(({ cell_type, source, outputs }, index) => [
        `--- cell ${index + 1} (${cell_type})`,
        source.trimEnd(),
        ...outputs.map(describeOutput),
      ])
      .join('\n')
  } catch {
    return undefined // It is shown as it is, so that it can be repaired.
  }
}

function describeOutput({ text, traceback, data = {} }: z.infer<typeof output>): string {
  const { 'text/plain': plain, ...rich } = data
  const kinds = Object.keys(rich).join(', ')
  const shown = stripEscapes(text ?? traceback?.join('\n') ?? plain ?? '').trimEnd()
  return `--- output${kinds && ` (${kinds} not shown)`}\n${clip(shown, OUTPUT_BYTES)}`
}
