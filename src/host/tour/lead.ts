import { plural } from '../../protocol/text'
import { assignmentFor, DUTIES, LABELS } from './reader'
import { FOLLOW_UP, type Move, type Scene } from './scene'

const READERS = 10
const MAX_FILES = 120
const DOCUMENT = /\.(md|mdx|markdown|txt|rst|adoc)$/i
const NOT_FOR_READING = /(^|\/)\.|\.(png|jpe?g|gif|webp|ico|pdf|zip|gz|woff2?|ttf|mp[34]|wasm|lock)$|-lock\.json$/i

/** The conversation's part: list the folder, hand it out, and put the reports together. */
export function leadMove(scene: Scene): Move {
  if (scene.isFollowUp) return FOLLOW_UP
  const listings = scene.done('find')
  if (!listings.length) {
    return {
      text: 'This is the tour. My choices are scripted, but all that you see happen is real. First, what is in this folder?',
      calls: ['**/*.{md,mdx,markdown,txt,rst,adoc}', '**/*'].map((pattern) => ({ name: 'find', input: { pattern } })),
    }
  }
  const found = listings.flatMap(({ result }) => (result.isError ? [] : listed(result.text, result.details?.summary)))
  const readable = [...new Set(found)].filter((path) => !NOT_FOR_READING.test(path))
  const documents = readable.filter((path) => DOCUMENT.test(path))
  const files = (documents.length >= READERS ? documents : readable).slice(0, MAX_FILES)
  if (!files.length)
    return { text: 'This folder has nothing to read. Choose one with some documents or code, and take the tour again.' }
  const [first, launch = first] = scene.done('subagent')
  if (!launch) return handOut(files, true)
  // Where there is no sandbox even this check needs approval, and the tour goes on without it.
  if (launch === first && /^Nothing was started.*The check/.test(launch.result.text)) return handOut(files, false)
  if (launch.result.isError && !scene.reports.includes('<report>'))
    return { text: `The readers could not finish: ${launch.result.text}` }
  return { text: guide(scene.reports) }
}

/** A listing's paths, without the notes that may follow them. Its summary begins with their number. */
function listed(text: string, summary = '0'): string[] {
  return Number.parseInt(summary, 10)
    ? (text.split('\n\n')[0] ?? '').split('\n').filter((line) => !/^\[.*\]$/.test(line))
    : []
}

function handOut(files: string[], checked: boolean): Move {
  const count = Math.max(DUTIES.length, Math.min(READERS, files.length))
  const tasks = Array.from({ length: count }, (_, index) => {
    const share = files.slice(
      Math.ceil((index * files.length) / count),
      Math.ceil(((index + 1) * files.length) / count),
    )
    // A role can neither ask a question nor fork, so those who must are copies of the agent.
    const duty = DUTIES[index]
    const check = checked && index === 0 && { check: `ls ${share.find((path) => /^\w[\w./-]*$/.test(path)) ?? '.'}` }
    return {
      label: `reader-${index + 1}`,
      task: assignmentFor(share, duty),
      ...check,
      ...(duty ? {} : { agent: 'explore' }),
    }
  })
  return {
    text: `I will have ${count} subagents read ${plural(files.length, 'file')} side by side. Open any of them by its link. One will ask you a question, one will ask to run a command, and one will fork.${checked ? ' The first has a check: a command that Offshoot runs itself before it calls the work done. Yours would run your tests.' : ''}`,
    calls: [{ name: 'subagent', input: { tasks } }],
  }
}

function guide(reports: string): string {
  const fact = (label: string) => reports.split('\n').find((line) => line.startsWith(label))
  const entries = [...new Set(reports.match(/^- `.*/gm))].map((line) => ({
    line,
    path: line.split('`')[1] ?? '',
    length: Number(line.match(/\(([\d,]+) lines?\)$/)?.[1]?.replaceAll(',', '') ?? 0),
  }))
  const depth = (path: string) => path.split('/').length - (/readme/i.test(path) ? 1.5 : 0)
  const byLength = /short/i.test(fact(LABELS.order) ?? '')
  entries.sort(
    (a, b) => (byLength ? a.length - b.length : depth(a.path) - depth(b.path)) || a.path.localeCompare(b.path),
  )
  const statuses = reports.match(/^<report>.*/gm) ?? []
  const unfinished = statuses.filter((line) => !/\] s\d+ completed/.test(line)).length
  const facts = [...Object.values(LABELS).map(fact), unfinished && `${plural(unfinished, 'reader')} did not finish.`]
  const list = (part: typeof entries) => part.map(({ line }) => line).join('\n')
  return [
    '# Reading guide',
    `${plural(entries.length, 'file')}, from the reports of ${plural(statuses.length, 'subagent')}.`,
    facts.flatMap((line) => (line ? `- ${line}` : [])).join('\n'),
    entries.length && `## Start here\n\n${list(entries.slice(0, 5))}`,
    entries.length > 5 && `## Then\n\n${list(entries.slice(5))}`,
    'That was the scripted tour, and nothing in the folder was changed. Pick a real model to put agents to work.',
  ]
    .filter(Boolean)
    .join('\n\n')
}
