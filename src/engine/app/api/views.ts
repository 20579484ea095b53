import type { Served } from '../../../protocol/api/endpoint'
import type { Lane, Span, Transcript, viewsApi } from '../../../protocol/api/views'
import { Refusal } from '../../../protocol/errors'
import { idOf, type RunKey, runKey, treeOf } from '../../../protocol/ids'
import { type StoredMessage, textOf } from '../../../protocol/messages'
import { isLive, type Run } from '../../../protocol/runs'
import { isBeingApplied } from '../../features/worktrees/apply'
import { budgetOf } from '../../runtime/budget'
import { openCards } from '../../runtime/cards'
import { modeInForce } from '../../runtime/run-policy'
import type { Parts } from '../../runtime/runtime'
import type { Moment } from '../../store/messages'
import type { Phase } from '../../store/runs'
import type { Records } from '../../store/store'
import { toRunView } from '../run-view'
import { storedProject } from './projects'

/** More than the opening of any run: its epoch, context and task, or a fork's closed calls and note. */
const OPENING_MESSAGES = 300
/** A usage limit that ends later than this holds a tree up as the person would: the command line does not wait for it. */
const WORTH_WAITING_MS = 6 * 3_600_000

export function serveViews({
  store,
  config,
  drivers,
  hosts,
  scheduler,
}: Parts<'store' | 'config' | 'drivers' | 'hosts' | 'scheduler'>): Served<typeof viewsApi> {
  const { runs, messages, requests } = store

  function isSettled(tree: string): boolean {
    const states = runs.statesInTree(tree)
    const any = (...statuses: Run['status'][]) => states.some(({ status }) => statuses.includes(status))
    if (any('queued', 'running') || states.some(({ pause }) => pause === 'rate-limit')) return false
    if (states.some(({ pause }) => pause === 'usage-limit')) {
      const endsSoon = ({ pause, retryAt = Infinity }: Run) =>
        pause === 'usage-limit' && retryAt < Date.now() + WORTH_WAITING_MS
      return !runs.liveInTree(tree).some(endsSoon)
    }
    // A run that rests is either held up by the person, or about to go on.
    const heldUp =
      requests.unanswered(tree).length > 0 || states.some(({ pause }) => pause === 'restart' || pause === 'person')
    return heldUp || !any('waiting', 'blocked', 'paused')
  }

  function usageLimitOf(tree: string) {
    const isHeld = ({ pause }: Pick<Run, 'pause'>) => pause === 'usage-limit'
    const held = runs.statesInTree(tree).some(isHeld) ? runs.liveInTree(tree).find(isHeld) : undefined
    if (!held) return undefined
    return { conversation: held.conversation, messageId: runs.get(held.conversation).messageId, until: held.retryAt }
  }

  function page(run: Run, { after, before, limit }: { after?: number; before?: number; limit: number }) {
    if (after !== undefined) return { messages: messages.between(after, run.head), more: false }
    const found = messages.page(before === undefined ? run.head : messages.before(before), limit + 1)
    return { messages: found.slice(-limit), more: found.length > limit }
  }

  function streamAfter(key: RunKey, known: Transcript['cursor']): Pick<Transcript, 'streaming' | 'cursor'> {
    const stream = drivers.session(key)?.streaming
    if (!stream) return { streaming: null }
    const { id, text, thinking } = stream
    const from = known?.id === id ? known : { text: 0, thinking: 0 }
    return {
      streaming: { text: text.slice(from.text), thinking: thinking.slice(from.thinking) },
      cursor: { id, text: text.length, thinking: thinking.length },
    }
  }

  function inProgress(key: RunKey): Pick<Transcript, 'output' | 'undelivered'> {
    const session = drivers.session(key)
    const outputs = [...(session?.calls.values() ?? [])].flatMap(({ id, output }) =>
      output ? [[id, config.redact(output)]] : [],
    )
    const undelivered = store.inbox
      .all(key)
      .filter(({ message }) => message.source !== 'context')
      .map(({ id, delivery, message }) => ({
        id,
        delivery,
        source: message.source,
        text: message.shown ?? message.text,
      }))
    return { output: Object.fromEntries(outputs), undelivered }
  }

  return {
    overview: ({ project, limit }) => ({
      conversations: store.conversations.list(storedProject(project), limit),
      requests: openCards(store),
      usageLimits: store.trees.owned().flatMap(({ id }) => usageLimitOf(id) ?? []),
      cutOffApplies: store.conversations.cutOffApplies().filter(({ run }) => !isBeingApplied(scheduler, run)),
      today: store.usage.today(),
      notices: store.notices(),
    }),

    find({ id }) {
      const wanted = id.trim().toLowerCase() as RunKey
      const [tree, another] = store.conversations.treesStartingWith(treeOf(wanted))
      if (another) throw new Refusal(`Several conversations begin with "${treeOf(wanted)}". Give more of the id.`)
      const run = tree && runs.find(runKey(tree, idOf(wanted)))
      if (!run) throw new Refusal(`There is no conversation or run "${id}". \`offshoot list\` shows the ids.`)
      return toRunView(run)
    },

    tree: ({ run: key, since }) =>
      store.snapshot(() => {
        const conversation = runs.get(runs.get(key).conversation)
        return {
          rev: store.rev(),
          runs: runs.inTree(conversation.tree, since).map(toRunView),
          requests: openCards(store, conversation.tree),
          budget: budgetOf(store, config, conversation),
          mode: modeInForce(store, config, conversation),
          heldReports: store.reports.heldIn(conversation.tree),
          settled: isSettled(conversation.tree),
        }
      }),

    transcript: ({ run, streamed, ...range }) =>
      store.snapshot(() => ({ ...page(runs.get(run), range), ...streamAfter(run, streamed), ...inProgress(run) })),

    assignment({ run: key }) {
      const { fork, profile, epoch: latest } = runs.get(key)
      const own = messages.firstOf(key, OPENING_MESSAGES)
      const reply = own.findIndex(({ message }) => message.role === 'assistant')
      const opening = own.slice(0, reply < 0 ? undefined : reply)

      const texts = opening.flatMap(({ message }) => (message.role === 'user' ? message.text : []))
      if (latest === null) return { prompt: { system: '', tools: [] }, model: profile.model, messages: texts }
      const epoch = messages.epoch(messages.epochAt(opening.at(-1)?.id ?? fork?.at ?? 0))
      return { prompt: messages.prompt(epoch.prompt), model: epoch.model, messages: texts }
    },

    reports: ({ run }) => store.reports.of(run),

    reply({ run }) {
      const replies = ({ message }: StoredMessage) => (message.role === 'assistant' && textOf(message).trim()) || []
      return messages.sinceLast('user', runs.get(run).head).flatMap(replies).at(-1) ?? ''
    },

    timeline: ({ run }) => store.snapshot(() => timelineOf(store, runs.get(run).conversation)),
    process: ({ run }) => hosts.inspect(run),
    usage: ({ conversation, project }) => store.usage.totals({ conversation, project: storedProject(project) }),
    search: ({ text, project }) => store.search.find(text, storedProject(project)),
  }
}

function kindOf({ status, pause }: Phase): Span['kind'] {
  if (status === 'blocked' || pause === 'budget') return 'person'
  return status === 'queued' || status === 'waiting' ? status : 'paused'
}

/** Running time belongs to whatever produced the next message: the model for a reply, the tools for a result. */
function spansOf(phases: Phase[], moments: Moment[], now: number): Span[] {
  const spans: Span[] = []
  const add = (span: Span) => {
    const last = spans.at(-1)
    if (last?.kind === span.kind && last.to === span.from) last.to = span.to
    else if (span.to > span.from) spans.push(span)
  }
  const work = (moment: Moment | undefined) => (moment?.role === 'result' ? 'tools' : 'model')
  let next = 0
  for (const [index, phase] of phases.entries()) {
    const to = phases[index + 1]?.at ?? now
    let from = phase.at
    for (let moment = moments[next]; moment && moment.at <= to; moment = moments[++next]) {
      if (phase.status !== 'running') continue
      add({ kind: work(moment), from, to: moment.at, message: moment.id })
      from = moment.at
    }
    if (!isLive(phase)) continue
    const [last, coming] = [moments[next - 1], moments[next]]
    // The latest reply of a run that is still at work has calls, or the run would have moved on.
    const unfinished = !coming && last?.role === 'assistant' && index === phases.length - 1 ? 'tools' : work(coming)
    add({ kind: phase.status === 'running' ? unfinished : kindOf(phase), from, to, message: last?.id ?? null })
  }
  return spans
}

/** Where the time of a conversation and of each run below it went. */
function timelineOf(store: Records, conversation: RunKey): Lane[] {
  const now = Date.now()
  const phases = Map.groupBy(store.runs.phasesIn(conversation), ({ run }) => run)
  return [...phases].map(([run, own]) => ({ run, spans: spansOf(own, store.messages.momentsOf(run), now) }))
}
