import { MODES, type Mode } from '../../protocol/permissions'

export const MODE_TEXTS: Record<Mode, { label: string; hint: string }> = {
  'read-only': { label: 'Read only', hint: 'Changes nothing' },
  ask: { label: 'Ask before changes', hint: 'Edits and commands wait for your approval' },
  auto: { label: 'Work in the project', hint: 'Edits run, and commands run in a sandbox with no network' },
  full: { label: 'Full access', hint: 'Nothing asks and nothing is sandboxed' },
}

export const MODE_CHOICES = MODES.map((value) => ({ value, ...MODE_TEXTS[value] }))
