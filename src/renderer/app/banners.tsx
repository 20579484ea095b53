import { TriangleAlert, X } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { plural } from '../../protocol/text'
import { desktop, inBrowser } from '../client/engine'
import { useConnection } from '../client/socket'
import { useQuery, whenSetupChanges } from '../client/use-query'
import { resume, useInterrupted } from '../state/interrupted'
import { navigate, useNavigation, useProjectScope } from '../state/navigation'
import { useOverview } from '../state/overview'
import { Button, IconButton } from '../ui/button'
import { showFailure } from '../ui/toast'
import { useShellProblems } from './intents'

function Banner({ action, children }: { action?: ReactNode; children: ReactNode }) {
  return (
    <div role="alert" className="flex shrink-0 items-start gap-2.5 border-b bg-warn-soft px-4 py-2 text-[13px]">
      <TriangleAlert size={14} aria-hidden className="mt-1.5 shrink-0 text-warn" />
      <div className="wrap-anywhere min-w-0 flex-1 whitespace-pre-wrap py-[3px]">{children}</div>
      {action}
    </div>
  )
}

function Notice({ text }: { text: string }) {
  const [dismissed, setDismissed] = useState(false)
  if (dismissed) return null
  return <Banner action={<IconButton icon={X} label="Dismiss" onClick={() => setDismissed(true)} />}>{text}</Banner>
}

const PROBLEMS_SHOWN = 3

function ConfigProblems() {
  const { data } = useQuery('settings', useProjectScope(), whenSetupChanges, { keepPrevious: true })
  if (!data?.problems.length) return null
  const { problems, file } = data
  return (
    <Banner action={<Button onClick={() => desktop.showInFolder(file).catch(showFailure)}>Show the file</Button>}>
      <p className="font-medium">The configuration has a mistake. The last good settings apply until it is fixed.</p>
      {problems.slice(0, PROBLEMS_SHOWN).join('\n')}
      {problems.length > PROBLEMS_SHOWN && `\nand ${problems.length - PROBLEMS_SHOWN} more`}
    </Banner>
  )
}

/** An interrupted conversation that is open offers Resume itself. */
function Interrupted() {
  const open = useNavigation((now) => (now.page === 'conversation' ? now.conversation : null))
  const interrupted = useInterrupted()
  const [dismissed, setDismissed] = useState(false)
  const [latest] = interrupted
  if (dismissed || !latest || interrupted.some((key) => key === open)) return null

  const resumeAndShow = () => {
    resume(interrupted)
    navigate.toConversation(latest)
  }
  const actions = (
    <>
      <Button onClick={resumeAndShow}>Resume</Button>
      <IconButton icon={X} label="Dismiss" onClick={() => setDismissed(true)} />
    </>
  )
  return (
    <Banner action={actions}>
      Work in {plural(interrupted.length, 'conversation')} was interrupted when Offshoot closed. Nothing is lost.
    </Banner>
  )
}

function Offline() {
  const { status, reason } = useConnection()
  if (!inBrowser || status === 'online') return null
  return <Banner>{reason ?? 'Reconnecting… What you do here is sent once the connection is back.'}</Banner>
}

/** What the person should know whichever page they are on. */
export function Banners() {
  const shellProblems = useShellProblems((now) => now.problems)
  const storeNotices = useOverview(({ data }) => data?.notices.join('\n'))
  const readError = useOverview((now) => now.error)
  return (
    <>
      <Offline />
      <ConfigProblems />
      {[...shellProblems, storeNotices, readError].map((text) => text && <Notice key={text} text={text} />)}
      <Interrupted />
    </>
  )
}
