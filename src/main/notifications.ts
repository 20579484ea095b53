import { app, Notification } from 'electron'
import type { Client } from '../protocol/api'
import { follow, whenTreesChange } from '../protocol/follow'
import { accessSubject } from '../protocol/format'
import type { RunKey } from '../protocol/ids'
import type { Request } from '../protocol/requests'
import { oneLine, plural } from '../protocol/text'
import { platform } from '../system/platform'
import type { AppWindow } from './app-window'
import { icon } from './app-window'

const CHECK_EVERY_MS = 500

function describe({ label, ask }: Request): { title: string; body: string } {
  switch (ask.kind) {
    case 'question':
      return { title: `Question from ${label}`, body: ask.question }
    case 'approval':
      return { title: `Approval from ${label}`, body: accessSubject(ask.access) }
    case 'workflow': {
      const steps = plural(ask.steps.length, 'step')
      const body = ask.existing.length > 0 ? `Add ${steps} to “${ask.name}”?` : `Start “${ask.name}”, with ${steps}?`
      return { title: `Workflow from ${label}`, body }
    }
    case 'budget':
      return { title: `${label} reached its budget`, body: 'It is paused until you raise the budget or stop it.' }
  }
}

/** Some of Linux's notification servers read a body as markup. The others would show an escape as it is, so none is used. */
function asPlainText(body: string): string {
  if (!platform.notificationsReadMarkup) return body
  return body
    .replaceAll('<', '‹')
    .replaceAll('>', '›')
    .replace(/&(?=#?\w+;)/g, '＆')
}

/**
 * Counts open requests on the app's badge, and announces new ones, and usage limits, while the window is not in front.
 * Returns the function that stops.
 */
export function announceRequests(engine: Client, window: AppWindow): () => void {
  // Null until the first read: what was open before this start is not news.
  let known: Set<number> | null = null
  // One at a time, so that twenty children do not bury the desktop. Holding it also keeps its click handler alive.
  let notification: Notification | undefined
  // The request that it tells of.
  let announced: number | undefined
  let limited: RunKey[] = []
  let hasFailed = false

  /** The Dock's bounce or the taskbar's flash, which every announcement starts, is then all that the person gets. */
  function onRefused(error: string) {
    if (window.native.isDestroyed()) return
    // A window that is in the tray has no button to flash.
    if (!platform.hasDock && !window.native.isVisible()) {
      window.native.showInactive()
      window.native.flashFrame(true)
    }
    if (hasFailed) return
    hasFailed = true
    const message = `A notification could not be shown (${oneLine(error, 160)}). ${platform.notificationAdvice} Until then, Offshoot's icon calls for your attention when an agent needs you.`
    const explain = () => window.tell({ kind: 'problem', message })
    if (window.native.isFocused()) explain()
    else window.native.once('focus', explain)
  }

  function withdraw() {
    notification?.close()
    notification = announced = undefined
  }

  function announce(conversation: RunKey, { title, body }: ReturnType<typeof describe>, others = 0) {
    withdraw()
    notification = new Notification({
      icon,
      title: oneLine(title, 80),
      body: asPlainText(oneLine(body, 160)) + (others > 0 ? `\n${others} more waiting` : ''),
    })
    notification.on('click', () => {
      window.tell({ kind: 'conversation', run: conversation })
      window.show()
    })
    notification.on('failed', (_event, error) => onRefused(error))
    notification.show()
    window.native.flashFrame(true)
  }

  async function check() {
    const { requests, usageLimits } = await engine.call('overview', { limit: 1 })
    if (window.native.isDestroyed()) return
    const fresh = requests.find(({ id }) => known?.has(id) === false)
    if (requests.length !== (known?.size ?? 0)) app.setBadgeCount(requests.length)
    known = new Set(requests.map(({ id }) => id))
    const limit = usageLimits.find(({ conversation }) => !limited.includes(conversation))
    limited = usageLimits.map(({ conversation }) => conversation)
    const isOutdated = announced === undefined ? limited.length === 0 : !known.has(announced)
    // A person who is away must still find word of the requests that are left.
    const next = fresh ?? (isOutdated && notification ? requests.at(-1) : undefined)
    if (isOutdated) withdraw()
    if (window.native.isFocused()) return
    if (next) {
      announce(next.conversation, describe(next), requests.length - 1)
      announced = next.id
    } else if (limit) {
      const body = limit.until ? 'It goes on by itself when the limit ends.' : 'It is paused until you resume it.'
      announce(limit.conversation, { title: 'The work met a usage limit', body })
    }
  }

  window.native.on('focus', () => window.native.flashFrame(false))
  return follow(engine, () => check().catch(console.error), whenTreesChange, CHECK_EVERY_MS)
}
