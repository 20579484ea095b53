const MARK = '[typed by the person]'
/** An echo comes at once. Input that has had none by then was a password, or a key that the program took silently. */
const ECHO_MS = 2000
// biome-ignore lint/suspicious/noControlCharactersInRegex: keys that edit a line rather than add to it
const EDITING_KEYS = /\x1b[[O][0-?]*[@-~]|[\x00-\x1f\x7f]/

interface Entry {
  /** What stood on the line before. */
  prompt: string
  keys: string
  entered: boolean
  at: number
}

/** A terminal repeats what is typed into it. This finds those lines in its output, so that they are not kept. */
export class Echoes {
  private entries: Entry[] = []

  get expected(): boolean {
    return this.entries.length > 0
  }

  expect(data: string, prompt: string): void {
    for (const [index, keys] of data.split(/(?<=[\r\n])/).entries()) {
      const open = this.entries.at(-1)?.entered === false ? this.entries.pop() : undefined
      this.entries.push({
        prompt: open?.prompt ?? (index === 0 ? prompt : ''),
        keys: (open?.keys ?? '') + keys,
        entered: /[\r\n]$/.test(keys),
        at: Date.now(),
      })
    }
  }

  /** What to keep in place of this line of plain output, if it repeats some input. */
  mask(line: string): string | undefined {
    const promptIn = ({ prompt }: Entry) => (line.startsWith(prompt) ? prompt : '')
    const echoed = this.entries.find((entry) => {
      const rest = line.slice(promptIn(entry).length)
      return entry.keys.split(EDITING_KEYS).some((run) => run.trim() && rest.includes(run.trim()))
    })
    this.entries = this.entries.filter((entry) => entry !== echoed && Date.now() - entry.at < ECHO_MS)
    return echoed && promptIn(echoed) + MARK
  }
}
