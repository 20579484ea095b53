import { stripEscapes } from '../protocol/text'

export const EXIT = { completed: 0, failed: 1, badUsage: 2, overBudget: 3, interrupted: 130 } as const

/** Writes lines to stdout. Models and files can hold terminal escapes, so they are removed. */
export function print(text: string): void {
  process.stdout.write(`${stripEscapes(text)}\n`)
}

/** Writes lines to stderr, likewise. */
export function note(text: string): void {
  process.stderr.write(`${stripEscapes(text)}\n`)
}

/** One value on one line, exactly. JSON leaves DEL and the C1 controls as they are, and terminals act on those. */
export function printJson(value: unknown): void {
  const json = JSON.stringify(value).replace(/[\x7f-\x9f]/g, (char) => `\\u00${char.charCodeAt(0).toString(16)}`)
  process.stdout.write(`${json}\n`)
}

/** Pads every column but the last. */
export function table(rows: string[][]): string {
  const widths: number[] = []
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length)
  }
  const pad = (cell: string, column: number) => cell.padEnd(widths[column] ?? 0)
  return rows.map((row) => row.map(pad).join('  ').trimEnd()).join('\n')
}

export function indent(text: string): string {
  return text.replace(/^(?=.)/gm, '  ')
}

/** Exits once all output is out: a pipe takes it only as fast as its reader does. */
export async function exitWhenFlushed(code: number): Promise<never> {
  const flush = (stream: NodeJS.WriteStream) => new Promise((resolve) => stream.write('', resolve))
  await Promise.all([flush(process.stdout), flush(process.stderr)])
  process.exit(code)
}
