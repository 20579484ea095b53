// A conversation goes by its first words until a cheap model has written its title.
import { splitFiles } from '../../../protocol/attached-files'
import { textOf } from '../../../protocol/messages'
import type { Model } from '../../../protocol/models'
import { type Run, TITLE_LENGTH } from '../../../protocol/runs'
import { oneLine, sliceWhole } from '../../../protocol/text'
import type { Config } from '../../config/config'
import { alwaysThinks } from '../../config/models/catalogue'
import { resource } from '../../config/resources'
import type { Feature } from '../../runtime/features'
import type { Runtime } from '../../runtime/runtime'
import { askOnTheSide } from '../../runtime/side-requests'
import type { Records } from '../../store/store'

const SENT_CHARACTERS = 1500
const REPLY_TOKENS = 48
const THINKING_REPLY_TOKENS = 1024
/** More than come before a run's first words: its epoch, context, hooks, and a fork's closed calls. */
const OPENING_MESSAGES = 300

/** `wanted`, numbered if the fork's source or one of the project's recent conversations has that title. */
function distinctTitle(store: Records, wanted: string, project: string, source?: Run, own?: Run): string {
  const taken = new Set(store.conversations.recentTitles(project, own?.key)).add(source?.label ?? '')
  const base = oneLine(wanted, TITLE_LENGTH)
  let title = base
  for (let number = 2; base && taken.has(title); number++)
    title = `${oneLine(base, TITLE_LENGTH - `${number}`.length - 3)} (${number})`
  return title
}

/** Without the number that tells it from its namesakes, which in a commit would read as a reference. */
export function plainTitle(run: Run): string {
  return run.kind === 'conversation' && run.titling ? run.label.replace(/ \(\d+\)$/, '') : run.label
}

/** What a conversation's fork starts with. */
export function titleOfFork(store: Records, source: Run, note: string) {
  const wanted = note || `Fork of ${source.label.replace(/^Fork of (.*?)( \(\d+\))?$/, '$1')}`
  return { label: distinctTitle(store, wanted, source.project, source), titling: 'due' } as const
}

/** What was typed for the conversation itself, so for a fork what is new in it. A blocked message never gets this far. */
function firstWords({ messages }: Records, { key }: Run): string {
  for (const { message } of messages.firstOf(key, OPENING_MESSAGES)) {
    if (message.role === 'user' && (message.source === 'person' || message.source === 'fork'))
      return splitFiles(message.shown ?? message.text).words.trim()
  }
  return ''
}

/** Models wrap a title in all sorts, whatever they are told. */
function titleIn(reply: string): string {
  const lines = reply.replace(/<think>.*?(<\/think>|$)/gs, '').split('\n')
  const line = lines.find((line) => /[\p{L}\p{N}]/u.test(line) && !/^```|:\**\s*$/.test(line)) ?? ''
  return oneLine(line, 4 * TITLE_LENGTH)
    .replace(/\*\*|`/g, '')
    .replace(/^(?:(?:#+|[>*-]) |title: ?)+/i, '')
    .replace(/^["'“‘«「](.*)["'”’»」]\.?$/, '$1')
    .replace(/[.。]$/, '')
}

async function modelFor(config: Config, { profile }: Run): Promise<Model | undefined> {
  const { enabled, model: named } = config.settings().titles
  if (!enabled) return undefined
  const model = await config.models.cheapBeside(profile.model, named)
  return model && { ...model, maxTokens: alwaysThinks(model) ? THINKING_REPLY_TOKENS : REPLY_TOKENS }
}

async function giveTitle(runtime: Runtime, run: Run, signal: AbortSignal): Promise<void> {
  const { store, config } = runtime
  const stage = (records: Records) => {
    const now = records.runs.find(run.key)
    return now?.kind === 'conversation' ? now.titling : undefined
  }
  const distinct = (records: Records, wanted: string) =>
    distinctTitle(records, wanted, run.project, run.fork ? records.runs.find(run.fork.source) : undefined, run)

  // Marked first, so that no failure or crash leads to a second request.
  const words = await store.write((tx) => {
    if (stage(tx) !== 'due') return ''
    const words = firstWords(tx, run)
    tx.runs.update(run.key, { titling: 'begun', ...(run.fork && words && { label: distinct(tx, words) }) })
    return words
  })
  const model = words && (await modelFor(config, run))
  if (!model) return
  // A secret is found only whole, so the cut to size comes last.
  const typed = config.redactUnapproved(config.redact(words.slice(0, 10 * SENT_CHARACTERS)), [])
  const text = `<message>\n${sliceWhole(typed, SENT_CHARACTERS)}\n</message>`
  const reply = await askOnTheSide(runtime, run, { model, system: resource('prompts/title'), text }, signal)
  // One that ran into its limit is the start of an answer.
  const title = reply?.stop === 'end' && titleIn(config.redact(textOf(reply)))
  if (title) await store.write((tx) => stage(tx) && tx.runs.update(run.key, { label: distinct(tx, title) }))
}

export const titles: Feature = {
  onSent({ runtime, store, key }) {
    const run = store.runs.get(store.runs.get(key).conversation)
    if (run.kind === 'conversation' && run.titling === 'due' && !runtime.ephemeral)
      runtime.drivers.inBackground(run, (signal) => giveTitle(runtime, run, signal))
  },
}
