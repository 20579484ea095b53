import { type ReactNode, useState } from 'react'
import icon from '../../../resources/icon.svg'
import { usePathQuestion } from '../client/browser'
import { folderName, inBrowser, tildePath, useIsOwner } from '../client/engine'
import { useConnection } from '../client/socket'
import { navigate, useNavigation } from '../state/navigation'
import { firstOverview, useOverview } from '../state/overview'
import { Button } from '../ui/button'
import { Dialog, FormActions } from '../ui/dialog'
import { useAction } from '../ui/forms'
import { ErrorText } from '../ui/page'
import { Labelled } from '../ui/rows'

/** An installed app has no address bar, and on iOS shares no storage with the browser, so it needs a place for the link. */
function PairingForm() {
  const [link, setLink] = useState('')
  const pair = useAction(async () => {
    const code = /#pair=([\w-]+)/.exec(link)?.[1]
    if (!code) throw new Error('Paste the whole link, with the part after #pair=.')
    location.hash = `pair=${code}`
  })
  return (
    <form onSubmit={pair.run} className="flex w-full flex-col gap-2">
      <div className="flex gap-2">
        <input
          aria-label="Pairing link"
          placeholder="Paste a pairing link"
          autoComplete="off"
          value={link}
          onChange={({ target }) => setLink(target.value)}
          className="field flex-1"
        />
        <Button type="submit" variant="primary">
          Pair
        </Button>
      </div>
      <ErrorText>{pair.error}</ErrorText>
    </form>
  )
}

/** In a browser, shows `children` only once the device has been let in. */
export function PairedOnly({ children }: { children?: ReactNode }) {
  const { status, reason, welcome } = useConnection()
  const unpaired = status === 'unpaired'
  if (!inBrowser || (welcome && !unpaired)) return children
  return (
    <main className="mx-auto flex h-full max-w-sm flex-col items-center justify-center gap-3 px-6 text-center">
      <img src={icon} alt="" className="size-12" />
      <h1 className="font-semibold text-xl">{unpaired ? 'Pair this device' : 'Connecting to Offshoot…'}</h1>
      <ErrorText>{reason}</ErrorText>
      {unpaired && (
        <>
          <p className="text-muted">
            On the computer that runs Offshoot, open Settings → Remote access or run{' '}
            <code className="whitespace-nowrap">offshoot pair</code>. Then scan the code, or open the link here.
          </p>
          <PairingForm />
        </>
      )}
    </main>
  )
}

/** A browser opens on the served project, and on what waits for the person unless a link led elsewhere. */
export async function chooseOpeningPage(followedLink: boolean): Promise<void> {
  const { conversations, requests } = await firstOverview()
  const project = useConnection.getState().welcome?.project ?? useNavigation.getState().project
  const chosen = project ?? conversations[0]?.project
  if (chosen) navigate.chooseProject(chosen)
  const { page, conversation } = useNavigation.getState()
  const showsOne = page === 'conversation' && requests.some((request) => request.conversation === conversation)
  if (!followedLink && requests.length > 0 && !showsOne) navigate.toPage('needs-you')
}

export function PathDialog() {
  const question = usePathQuestion((now) => now.question)
  return question && <PathForm {...question} />
}

function PathForm({ title, kind, answer }: NonNullable<ReturnType<typeof usePathQuestion.getState>['question']>) {
  const isOwner = useIsOwner()
  const welcome = useConnection((now) => now.welcome)
  const conversations = useOverview(({ data }) => data?.conversations) ?? []
  const projects = new Set([welcome?.project ?? [], conversations.map(({ project }) => project)].flat())
  const [path, setPath] = useState('')
  const choose = useAction(async () => {
    const full = path.trim().replace(/^~(?=$|[\\/])/, () => welcome?.userHome ?? '~')
    if (!/^([\\/]|[a-z]:)/i.test(full)) throw new Error('Give the full path, or one that starts with ~.')
    answer(full)
  })
  const cancel = () => answer(null)
  const description = isOwner
    ? 'On the computer that runs Offshoot.'
    : 'Only a device that was paired as an owner can name other files and folders.'
  return (
    <Dialog title={title} description={description} onClose={cancel}>
      {kind === 'folder' && (
        <div className="flex flex-col gap-1.5">
          {[...projects].map((project) => (
            <Button key={project} className="justify-between! gap-3" onClick={() => answer(project)}>
              {folderName(project)}
              <span className="truncate font-normal text-muted">{tildePath(project)}</span>
            </Button>
          ))}
        </div>
      )}
      {isOwner && (
        <form onSubmit={choose.run} className="flex flex-col gap-3">
          <Labelled label={`Path of the ${kind}`}>
            <input value={path} onChange={({ target }) => setPath(target.value)} className="field" />
          </Labelled>
          <FormActions verb="Choose" action={choose} onCancel={cancel} />
        </form>
      )}
    </Dialog>
  )
}
