import { canBeSecret, isSecretVariable, secretsOfVariable } from '../../../system/credentials'
import { redactValues } from './redaction'

/** The secrets that the engine knows without looking at a project: provider keys, and those in its environment. */
export class Secrets {
  /** A key that was replaced or removed may still be valid, so none is forgotten. */
  private readonly keys = new Set<string>()
  private readonly keyVariables = new Set<string>()
  private fromEnvironment?: string[]

  constructor(private readonly env: NodeJS.ProcessEnv) {}

  /** Servers that check no key are given a stand-in such as `lm-studio`. Hiding those would mangle ordinary text. */
  addKeys(values: (string | undefined)[], variables: string[]): void {
    for (const key of values.map((value) => value?.trim() ?? ''))
      if (key.length >= 8 && canBeSecret(key)) this.keys.add(key)
    for (const name of variables) this.keyVariables.add(name)
  }

  redactKeys(text: string): string {
    return redactValues(text, this.keys)
  }

  hasKeyIn(content: Buffer): boolean {
    return [...this.keys].some((key) => content.includes(key))
  }

  /** Whether a variable is meant for a provider key, or holds one under another name. */
  isKeyVariable(name: string, value: string): boolean {
    return this.keyVariables.has(name) || this.keys.has(value.trim())
  }

  /** Whether a variable holds any secret, going by its name, its shape, or what other variables hold. */
  isSecretVariable(name: string, value: string): boolean {
    // A search path that happens to contain a password is no copy of it, and nothing runs without one.
    if (/^(PATH|HOME)$/i.test(name)) return false
    return isSecretVariable(name, value) || [...this.keys, ...this.ofEnvironment()].some((one) => value.includes(one))
  }

  ofEnvironment(): string[] {
    this.fromEnvironment ??= Object.entries(this.env).flatMap(([name, value = '']) => secretsOfVariable(name, value))
    return this.fromEnvironment
  }
}

/** How the stand-in for a secret begins, in the last good copy of a config file. */
export const WITHHELD = '{withheld:'

/** Whether this stands for a secret that could not be found again. */
export function isWithheld(text: string): boolean {
  return text.includes(WITHHELD)
}
