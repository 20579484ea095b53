import { z } from 'zod'
import { oneLine } from '../../../protocol/text'
import { isRecord } from '../../../system/documents'

const EVENTS = [
  'SessionStart',
  'UserPromptSubmit',
  'PreToolUse',
  'PostToolUse',
  'PostToolUseFailure',
  'SubagentStart',
  'SubagentStop',
  'Stop',
  'PreCompact',
  'Notification',
] as const
export type HookEvent = (typeof EVENTS)[number]

const MAX_SECONDS = 86_400

const handler = z.object({
  command: z.string().trim().min(1),
  args: z.array(z.string()).optional(),
  timeout: z.coerce
    .number()
    .positive()
    .transform((seconds) => Math.min(seconds, MAX_SECONDS))
    .optional(),
  if: z.string().optional(),
  async: z.boolean().optional(),
  /** Decides in place of a look at what the hook runs. `false` counts only in the person's own config. */
  sandbox: z.boolean().optional(),
})

export interface Hook extends z.output<typeof handler> {
  event: HookEvent
  /** Empty matches all. */
  matcher: string
  inProject?: boolean
  /** For a project's hook: digests of the scripts that it may start. */
  trustedScripts?: string[]
  plugin?: { name: string; root: string }
}

/** Reads a `hooks` block in Claude Code's format. What cannot run adds to `skipped`, and never hides the rest. */
export function readHooks(block: unknown, file: string, skipped: string[]): Hook[] {
  const skip = (what: string, reason: string) => {
    skipped.push(`${file}: ${oneLine(what, 100)} is skipped: ${reason}.`)
    return []
  }
  if (!isRecord(block)) return block === undefined ? [] : skip('"hooks"', 'it is not an object of events')
  return Object.entries(block).flatMap(([name, groups]) => {
    const event = EVENTS.find((known) => known.toLowerCase() === name.toLowerCase())
    if (!event) return skip(`each ${name} hook`, 'Offshoot has no such event')
    return [groups].flat().flatMap((given) => {
      const group: Record<string, unknown> = Object(given)
      const matcher = group.matcher === '*' ? '' : String(group.matcher ?? '').trim()
      if (!matcherOf(matcher)) return skip(`a ${event} hook`, 'its matcher is not a regular expression')
      return [group.hooks ?? group].flat().flatMap((written): Hook[] => {
        const type = String(Object(written).type ?? 'command').trim()
        if (type.toLowerCase() !== 'command') return skip(`a ${event} hook of the type "${type}"`, 'only commands run')
        const { data, error } = handler.safeParse(written)
        if (data) return [{ event, matcher, ...data }]
        return skip(`a ${event} hook`, `its "${error.issues[0]?.path.join('.') || 'command'}" is missing or wrong`)
      })
    })
  })
}

/** Plain names, alone or in a list, match whole. Anything else is a regular expression. Undefined if it is a faulty one. */
export function matcherOf(matcher: string): RegExp | undefined {
  try {
    return new RegExp(/^[\w\s|,-]+$/.test(matcher) ? `^(?:${matcher.split(/\s*[|,]\s*/).join('|')})$` : matcher, 'i')
  } catch {
    return undefined
  }
}

export function describeHook({ event, matcher, command, args = [] }: Hook): string {
  return `${event}${matcher && ` (${matcher})`}: ${[command, ...args].join(' ')}`
}
