import { oneLine } from '../../../protocol/text'
import { isRecord } from '../../../system/documents'
import { type Keys, type Markdown, readFrontMatter } from '../../../system/front-matter'
import { intendedWord } from '../../../system/spelling'

/** Each field of a definition, under every spelling that we or another tool use, as `plainKey` gives it. */
const SPELLINGS = {
  name: ['name'],
  description: ['description'],
  prompt: ['prompt', 'developerinstructions', 'system'],
  mode: ['mode'],
  model: ['model'],
  thinking: ['thinking', 'thinkinglevel', 'variant', 'effort', 'reasoningeffort', 'modelreasoningeffort'],
  systemPromptMode: ['systempromptmode'],
  temperature: ['temperature'],
  topP: ['topp'],
  maxSteps: ['maxsteps', 'steps', 'maxturns'],
  tools: ['tools', 'allowedtools'],
  disallowedTools: ['disallowedtools', 'excludetools', 'deniedtools', 'forbiddentools'],
  permission: ['permission', 'permissions'],
  sandbox: ['sandboxmode', 'permissionmode'],
  readOnly: ['readonly'],
  outputSchema: ['outputschema'],
  plugins: ['plugins'],
  skills: ['skills'],
  isolation: ['isolation'],
  machine: ['machine'],
  check: ['check'],
  checkTries: ['checktries'],
  escalate: ['escalate'],
  hidden: ['hidden'],
  disable: ['disable', 'disabled'],
  color: ['color'],
}
export type Field = keyof typeof SPELLINGS
/** The fields that limit what an agent may do. */
export const RIGHTS: Field[] = ['tools', 'disallowedTools', 'permission']

const plainKey = (key: string) => key.toLowerCase().replace(/[-_]/g, '')
const FIELDS = new Map(
  Object.entries(SPELLINGS).flatMap(([field, keys]) => keys.map((key) => [key, field as Field] as const)),
)

export function fieldOf(key: string): Field | undefined {
  return FIELDS.get(plainKey(key))
}

const KINDS: Partial<Record<Field, ReturnType<Keys['kindOf']>>> = {
  description: 'description',
  prompt: 'prose',
  outputSchema: 'typed',
}

export const AGENT_KEYS: Keys = {
  kindOf(key) {
    const field = fieldOf(key)
    return field && (KINDS[field] ?? 'plain')
  },
  areFrontMatter(keys) {
    const fields = new Set(keys.map(fieldOf))
    return RIGHTS.some((field) => fields.has(field)) || (fields.has('description') && fields.size > 1)
  },
}

/** Reads the file of an agent or a skill. */
export function readDocument(text: string): Promise<Markdown> {
  return readFrontMatter(text, AGENT_KEYS)
}

/** The field that an unknown key seems to be a typing mistake for. */
export function intendedField(key: string): Field | undefined {
  // A sampling setting of other tools, one letter from `topP`.
  return plainKey(key) === 'topk' ? undefined : FIELDS.get(intendedWord(key, [...FIELDS.keys()]) ?? '')
}

/** `true`, `"yes"`, `"Off"` and the like. Undefined for anything else. */
export function asSwitch(value: unknown): boolean | undefined {
  if (/^(true|yes|on)$/i.test(String(value))) return true
  return /^(false|no|off)$/i.test(String(value)) ? false : undefined
}

/** A key whose value is not what its field takes. */
export interface InvalidValue {
  key: string
  expected: string
}

/** Reads a definition's values by field. A value that does not fit gives undefined and a warning, never an error. */
export class Fields {
  readonly warnings: string[] = []
  readonly invalidValues: InvalidValue[] = []
  readonly unknownKeys: string[] = []
  readonly #values = new Map<Field, { key: string; value: unknown }>()

  constructor(values: Record<string, unknown>) {
    for (const [key, value] of Object.entries(values)) {
      const field = fieldOf(key)
      if (!field) this.unknownKeys.push(key)
      else if (value !== null && value !== '') this.#values.set(field, { key, value })
    }
  }

  raw(field: Field): unknown {
    return this.#values.get(field)?.value
  }

  text(field: Field): string | undefined {
    return this.#read(field, 'text', (value) => (typeof value === 'object' ? undefined : String(value).trim()))
  }

  flag(field: Field): boolean {
    return this.#read(field, 'true or false', asSwitch) ?? false
  }

  number(field: Field, expected: string, fits: (value: number) => boolean): number | undefined {
    return this.#read(field, expected, (value) =>
      (typeof value === 'number' || typeof value === 'string') && fits(Number(value)) ? Number(value) : undefined,
    )
  }

  choice<T extends string>(field: Field, choices: readonly T[]): T | undefined {
    return this.#read(field, choices.join(' or '), (value) =>
      choices.find((choice) => choice === String(value).toLowerCase()),
    )
  }

  record(field: Field): Record<string, unknown> | undefined {
    return this.#read(field, 'a map', (value) => (isRecord(value) ? value : undefined))
  }

  #read<T>(field: Field, expected: string, read: (value: unknown) => T | undefined): T | undefined {
    const entry = this.#values.get(field)
    if (entry?.value === undefined) return undefined
    const result = read(entry.value)
    if (result === undefined) {
      this.invalidValues.push({ key: entry.key, expected })
      this.warnings.push(`"${entry.key}" is ignored: it must be ${expected}, not ${quoted(entry.value)}.`)
    }
    return result
  }
}

export function quoted(value: unknown): string {
  return oneLine(JSON.stringify(value), 60)
}

/** The items of a list, or of text such as `Read, Bash(git diff *)` or `[a, "b"]`. */
export function itemsOf(value: unknown): string[] {
  return [value].flat().flatMap((item) => {
    const text = isRecord(item) ? String(item.name ?? Object.keys(item)[0] ?? '') : String(item)
    return (text.match(/[^\s,;"'`[\]()]+(?:\([^()]*\))?/g) ?? []).filter((word) => word !== '-')
  })
}
