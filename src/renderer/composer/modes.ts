import type { Mode } from '../../protocol/permissions'

/** From the strictest to the widest. */
export const MODE_CHOICES: { value: Mode; label: string; hint: string }[] = [
  { value: 'read-only', label: 'Read only', hint: 'Nothing can be changed.' },
  { value: 'ask', label: 'Ask before changes', hint: 'Edits and commands wait for your approval.' },
  { value: 'auto', label: 'Work in the project', hint: 'Edits run, and commands run in a sandbox with no network.' },
  { value: 'full', label: 'Full access', hint: 'Everything runs without asking, short of a deny rule.' },
]
