import { stripEscapes } from '../../../protocol/text'
import {
  AFTER,
  canBeSecret,
  credentialSpans,
  isSecretVariable,
  looksRandom,
  type Span,
  secretsOfVariable,
  withMarks,
} from '../../../system/credentials'
import { digestKey, type KeyDigest } from '../../../system/key-digests'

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

  keyDigests(): KeyDigest[] {
    return [...this.keys].map(digestKey)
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

const SHORTEST_PART = 3
/** How `read`, `grep`, commands and diffs say that they left out what follows, or what went before. */
const CUT_AHEAD = /^(…| \[\.\.\. omitted|\n\[… |\n(\[|\\ )Cut here|\n\n\[job-\d+ is running)/
const CUT_BEHIND = / …]\n$/
const CUT_MARK_LENGTH = 40

/** Replaces these values, also where colour codes, clipping or a line break have split one. */
export function redactValues(text: string, values: Iterable<string>): string {
  return replaceSpans(text, (plain) => [...values].flatMap((value) => spansOf(value, plain)))
}

/** As `redactValues`, and also the values in base64 and all that has the shape of a credential. */
export function redactSecrets(text: string, values: string[]): string {
  const encoded = values.flatMap((value) => inBase64(value.replace(AFTER, '')))
  return replaceSpans(text, (plain) => [
    ...credentialSpans(plain),
    ...[...values, ...encoded].flatMap((one) => (one.includes(AFTER) ? spansInLine : spansOf)(one, plain)),
  ])
}

/** Where a value follows its name, as in the secret file that it comes from. */
function spansInLine(secret: string, text: string): Span[] {
  const [lead = '', value = ''] = secret.split(AFTER)
  return indexesOf(lead + value, text)
    .map((at): Span => [at + lead.length, at + lead.length + value.length])
    .filter(([start, end]) => !/\w/.test(text.charAt(start - lead.length - 1) + text.charAt(end)))
}

/** The fields of a call that hold the person's own words, as opposed to names, paths and images. */
const FREE_TEXT = new Set(['text', 'note', 'label', 'input', 'task', 'instructions', 'description'])

export function mapFreeText<T>(input: T, change: (text: string) => string): T {
  const revise = (key: string, value: unknown) =>
    typeof value === 'string' && FREE_TEXT.has(key) ? change(value) : value
  return JSON.parse(JSON.stringify(input), revise)
}

function replaceSpans(text: string, find: (plain: string) => Span[]): string {
  // Text with no secret in it keeps its colours.
  const plain = text.includes('\x1b') ? stripEscapes(text) : text
  const spans = find(plain)
  return spans.length > 0 || plain === text ? withMarks(plain, spans) : withMarks(text, find(text))
}

/**
 * Where the value occurs whole, and where its start or its end meets a cut. The edge of a line may be a cut too, made by
 * `cut`, `fold` or the like, but there a part counts only if no ordinary text could be mistaken for it.
 */
function spansOf(value: string, text: string): Span[] {
  const spans: Span[] = []
  for (const start of indexesOf(value.slice(0, SHORTEST_PART), text)) {
    let end = start
    while (end - start < value.length && text[end] === value[end - start]) end++
    const isPart = /[\r\n]/.test(text[end] ?? '\n') && looksRandom(text.slice(start, end))
    if (end - start === value.length || isPart || CUT_AHEAD.test(text.slice(end, end + CUT_MARK_LENGTH)))
      spans.push([start, end])
  }
  for (const index of indexesOf(value.slice(-SHORTEST_PART), text)) {
    const end = index + SHORTEST_PART
    let start = end
    while (end - start < value.length && text[start - 1] === value.at(start - end - 1)) start--
    const isPart = (text[start - 1] ?? '\n') === '\n' && looksRandom(text.slice(start, end))
    if (isPart || CUT_BEHIND.test(text.slice(Math.max(0, start - CUT_MARK_LENGTH), start))) spans.push([start, end])
  }
  return spans
}

function indexesOf(part: string, text: string): number[] {
  const indexes = []
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + 1)) indexes.push(at)
  return indexes
}

/** Base64 takes three bytes at a time, so a value has three spellings, by where in the whole it starts. */
function inBase64(value: string): string[] {
  const bytes = Buffer.from(value)
  if (bytes.length < 12) return []
  return [0, 1, 2].map((skipped) => bytes.toString('base64', skipped, bytes.length - ((bytes.length - skipped) % 3)))
}
