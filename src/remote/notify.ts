// Posts to the `notify` address. A post has fixed words and a link: labels and questions can hold code or secrets.
import type { Engine } from '../engine/app/engine'
import type { ConversationSummary, Overview } from '../protocol/api/views'
import { messageOf } from '../protocol/errors'
import { type RunKey, treeOf } from '../protocol/ids'
import type { Ask } from '../protocol/requests'
import { isLive } from '../protocol/runs'

const CHECK_EVERY_MS = 1000
const UNSEEN_MS = 5000
const RETRY_AFTER_MS = [2000, 30_000]

const WAITING: Partial<Record<Ask['kind'], string>> = {
  question: 'A question needs you',
  budget: 'The work reached its budget',
}

interface Presence {
  /** Someone is using a page that shows the requests. */
  isWatched(): boolean
  /** The person is using the desktop window, where the end of each reply is no news. */
  isAtDesk?(): boolean
}

/** In ntfy's format. A user and password in the address become the header that it wants. */
async function post(address: string, title: string, link: string | undefined, signal: AbortSignal): Promise<void> {
  const url = new URL(address)
  const login = (url.username || url.password) && decodeURIComponent(`${url.username}:${url.password}`)
  url.username = url.password = ''
  const headers = {
    title: `Offshoot: ${title}`,
    ...(link && { click: link }),
    ...(login && { authorization: `Basic ${Buffer.from(login).toString('base64')}` }),
  }
  const response = await fetch(url, {
    method: 'POST',
    headers,
    body: link ? `${title}\n${link}` : title,
    redirect: 'error',
    signal: AbortSignal.any([signal, AbortSignal.timeout(10_000)]),
  })
  await response.body?.cancel()
  if (!response.ok) throw new Error(`it answered with status ${response.status}`)
}

/** The person knows when they have stopped the work, or made a fork that has done none. */
function hasEnded({ status, liveChildren, fork, spend }: ConversationSummary): boolean {
  const isUnusedFork = fork && status === 'completed' && spend.output === 0
  return !isLive({ status }) && liveChildren === 0 && status !== 'cancelled' && !isUnusedFork
}

type Warn = (problem: string) => void

/** Tells of requests that wait unseen, and of work that ends or meets a usage limit, from now on. Returns the function that stops. */
export function startNotifying(engine: Engine, presence: Presence, warn: Warn): () => void {
  return watch(engine, presence, warn, { since: Date.now() }).stop
}

/** The same for a command that follows one conversation. Before it exits, `finish` posts how that stands, and waits for the post. */
export function notifyOf(engine: Engine, only: RunKey, since: number, warn: Warn) {
  return watch(engine, { isWatched: () => false }, warn, { since, only })
}

function watch(engine: Engine, presence: Presence, warn: Warn, { since, only }: { since: number; only?: RunKey }) {
  const stopped = new AbortController()
  const isOurs = (conversation: RunKey) => !only || treeOf(conversation) === treeOf(only)
  let finishing = false
  let checked: Promise<unknown> = Promise.resolve()
  let overview: Overview | undefined
  let handled = new Set<string>()

  async function send(address: string, title: string, conversation: RunKey, tries = 0): Promise<void> {
    try {
      const page = (await engine.call('remoteAccess', {})).address
      await post(address, title, page && `${page}/#open=${encodeURIComponent(conversation)}`, stopped.signal)
    } catch (error) {
      if (stopped.signal.aborted) return
      const wait = RETRY_AFTER_MS[tries]
      // The rest of the address is the secret that guards the topic.
      if (!wait || finishing) return warn(`${new URL(address).host} could not be notified: ${messageOf(error)}`)
      setTimeout(() => send(address, title, conversation, tries + 1), wait).unref()
    }
  }

  async function check(): Promise<void> {
    const address = (await engine.call('settings', {})).settings.notify
    if (!address) {
      since = Date.now()
      return
    }
    overview ??= await engine.call('overview', {})
    const { requests, conversations, usageLimits } = overview
    const posts: [title: string, conversation: RunKey][] = []
    const before = handled
    handled = new Set()
    const isNews = async (event: string) => {
      handled.add(event)
      return !before.has(event) && (await engine.remote.claimNotification(event))
    }

    // One post for a conversation until its requests are answered, so that twenty children do not bury the phone.
    for (const [conversation, waiting] of Map.groupBy(requests, (request) => request.conversation)) {
      const isDue = finishing || waiting.some(({ at }) => Date.now() - at >= UNSEEN_MS)
      if (!isOurs(conversation) || presence.isWatched() || !isDue) continue
      const news = await Promise.all(waiting.map(({ id, at }) => isNews(`request ${id} ${at}`)))
      const [first] = waiting
      if (first && news.every(Boolean)) posts.push([WAITING[first.ask.kind] ?? 'An approval needs you', conversation])
    }
    for (const { conversation, messageId, until } of usageLimits) {
      if (!isOurs(conversation) || presence.isWatched()) continue
      if (await isNews(`limit ${conversation} ${messageId} ${until}`))
        posts.push([until ? 'The work waits for a usage limit to end' : 'A usage limit needs you', conversation])
    }
    for (const { key, status, updatedAt } of conversations.filter(hasEnded)) {
      if (!isOurs(key) || updatedAt < since || !(await isNews(`end ${key} ${updatedAt}`)) || presence.isAtDesk?.())
        continue
      posts.push([status === 'completed' ? 'The work is done' : 'The work ended unfinished', key])
    }
    await Promise.all(posts.map((one) => send(address, ...one)))
  }

  const unsubscribe = engine.subscribe(({ trees, everything }) => {
    if (everything || trees.length > 0) overview = undefined
  })
  const checkNext = () => {
    checked = checked.then(check).catch((error) => stopped.signal.aborted || warn(messageOf(error)))
    return checked
  }
  const timer = setInterval(checkNext, CHECK_EVERY_MS)
  return {
    async finish() {
      finishing = true
      overview = undefined
      await checkNext()
    },
    stop() {
      stopped.abort()
      clearInterval(timer)
      unsubscribe()
    },
  }
}
