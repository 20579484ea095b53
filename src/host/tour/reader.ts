import { oneLine, plural } from '../../protocol/text'
import { FOLLOW_UP, type Move, type Scene } from './scene'

const OPENING_LINES = 60

/** How the lines begin with which readers tell the conversation what they learned beside their files. */
export const LABELS = {
  order: 'Order asked for: ',
  size: 'Size on disk: ',
  longest: 'Longest file that the fork saw: ',
}

interface Duty {
  /** In the assignment, which is how a reader knows its duty. */
  sentence: string
  move: Move & { calls: [{ name: string; input: Record<string, unknown> }] }
  /** The line for its report, from the call's result. */
  report?(text: string, failed: boolean): string
}

export const DUTIES: Duty[] = [
  {
    sentence: 'Also ask the person in what order the guide should be.',
    move: {
      calls: [
        {
          name: 'ask_user',
          input: {
            question: 'In what order should the guide list the files?',
            options: ['Overview first', 'Shortest first'],
          },
        },
      ],
    },
    report: (text) => LABELS.order + oneLine(text.match(/^The person answered: (.*)/s)?.[1] ?? 'none was given', 200),
  },
  {
    sentence: 'Also measure the folder with a command.',
    move: { calls: [{ name: 'bash', input: { command: 'du -sh .', unsandboxed: true, timeoutSeconds: 20 } }] },
    report: (text, failed) =>
      LABELS.size + (failed ? 'not measured, as the command was refused or failed' : text.trim().split(/\s/)[0]),
  },
  {
    sentence: 'Also fork yourself, to look at the same files another way.',
    move: { calls: [{ name: 'fork', input: { note: 'Find the longest of the files that you have read.' } }] },
  },
]

export function assignmentFor(files: string[], duty?: Duty): string {
  const goal =
    'For a reading guide, read the opening of each file below, and report what it is about and how long it is.'
  return [[goal, duty?.sentence].join(' ').trim(), files.map((path) => `- ${path}`).join('\n')].join('\n\n')
}

/** A subagent's part: read its files, do its duty if it has one, and report. */
export function readerMove(scene: Scene, assignment: string): Move {
  if (scene.isFollowUp) return FOLLOW_UP
  const files = assignment.match(/(?<=^- ).+/gm) ?? []
  const reads = scene.done('read')
  if (files.length && !reads.length) {
    return { calls: files.map((path) => ({ name: 'read', input: { path, limit: OPENING_LINES } })) }
  }
  const notes = reads.flatMap(({ input, result }) => (result.isError ? [] : describe(String(input.path), result.text)))
  if (scene.isFork) {
    const [longest] = notes.toSorted((a, b) => b.lines - a.lines)
    return {
      text: LABELS.longest + (longest ? `\`${longest.path}\`, with ${plural(longest.lines, 'line')}` : 'it had none'),
    }
  }
  const duty = DUTIES.find(({ sentence }) => assignment.includes(sentence))
  const outcome = duty && scene.done(duty.move.calls[0].name)[0]?.result
  if (duty && !outcome) return duty.move
  const learned = outcome && duty.report?.(outcome.text, outcome.isError ?? false)
  const entries = notes.map(({ path, about, lines }) => `- \`${path}\`: ${about} (${plural(lines, 'line')})`)
  return { text: [`Read ${plural(notes.length, 'file')}.`, entries.join('\n'), learned].filter(Boolean).join('\n\n') }
}

const PREAMBLE = /^\s*(#!|['"]use \w+['"]|(import|package|using|#include) |<\?php)|\brequire\(/

/** From `read`'s numbered lines: the first heading, or else the first line with words in it after the preamble. */
function describe(path: string, text: string) {
  const lines = text.match(/(?<=^\s*\d+\t).*/gm) ?? []
  const title =
    lines.find((line) => /^#+ \S/.test(line)) ??
    lines.find((line) => /\p{L}{3}/u.test(line) && !PREAMBLE.test(line)) ??
    'no text'
  const total = text.match(/Lines \d+-\d+ of (\d+)/)?.[1]
  return {
    path,
    about: oneLine(title.replace(/^[#/*\s]+|[`*<>[\]]/g, ''), 90),
    lines: total ? Number(total) : lines.length,
  }
}
