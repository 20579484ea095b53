/** Shorter keys are stand-ins for servers that check none, such as `ollama`. Hiding those would mangle ordinary text. */
const SHORTEST_KEY = 8

/** Every key that this engine has come across. One that was replaced or removed may still be valid, so none is forgotten. */
export class Secrets {
  /** Longest first, since one key may contain another. */
  private values: string[] = []
  private variables = new Set<string>()

  add(values: (string | undefined)[], variables: string[]): void {
    const keys = values.map((value) => value?.trim() ?? '').filter((value) => value.length >= SHORTEST_KEY)
    this.values = [...new Set([...this.values, ...keys])].sort((a, b) => b.length - a.length)
    this.variables = new Set([...this.variables, ...variables])
  }

  redact(text: string): string {
    return this.values.reduce((result, value) => result.replaceAll(value, '[redacted]'), text)
  }

  occursIn(content: Buffer): boolean {
    return this.values.some((value) => content.includes(value))
  }

  /** Whether a variable is meant for a key, or holds one under another name. */
  holdsKey(name: string, value: string): boolean {
    return this.variables.has(name) || this.values.includes(value.trim())
  }
}
