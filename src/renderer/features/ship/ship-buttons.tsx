import { useState } from 'react'
import type { Proposed, Pushed, ShipDraft } from '../../../protocol/api/ship'
import type { RunKey } from '../../../protocol/ids'
import { plural, showInvisible } from '../../../protocol/text'
import { desktop, engine, useIsOwner } from '../../client/engine'
import { useRun } from '../../state/tree'
import { Button } from '../../ui/button'
import { Dialog, DialogActions, FormActions } from '../../ui/dialog'
import { useAction } from '../../ui/forms'
import { useKeptText } from '../../ui/kept'
import { showDone, showFailure } from '../../ui/toast'
import { useHookQuestion } from './hook-question'

interface Props {
  run: RunKey
  draft: ShipDraft
  onClose: () => void
}

const TEXT_BOX = 'field field-sizing-content h-auto! max-h-[30vh] min-h-20 shrink-0 resize-none py-2'

function CommitDialog({ run, draft, onClose }: Props) {
  const message = useKeptText('commit message', draft.message, [run])
  function finish() {
    message.discard()
    onClose()
  }
  const [chosen, setChosen] = useState(() => new Set(draft.files.flatMap(({ path, chosen }) => (chosen ? path : []))))
  const { guarded, question } = useHookQuestion()
  const commit = useAction(async () => {
    const made = await guarded<{ commit: string; files: string[] }>((approved) =>
      engine.call('commit', { run, text: message.value, files: [...chosen], approved }),
    )
    if (!made) return
    showDone(`Committed ${plural(made.files.length, 'file')} as ${made.commit.slice(0, 7)}.`)
    finish()
  })
  return (
    <Dialog title={`Commit to ${draft.branch ?? 'a detached HEAD'}`} className="w-[520px]" onClose={onClose}>
      <form onSubmit={commit.run} className="flex flex-col gap-3">
        <textarea aria-label="Commit message" className={TEXT_BOX} {...message.field} />
        <fieldset aria-label="Files" className="max-h-56 min-w-0 overflow-y-auto">
          {draft.files.map(({ path, status }) => (
            <label key={path} className="flex h-6 items-center gap-2 text-sm">
              <input
                type="checkbox"
                checked={chosen.has(path)}
                onChange={() =>
                  setChosen(new Set(chosen.has(path) ? [...chosen].filter((one) => one !== path) : [...chosen, path]))
                }
              />
              <span className="flex-1 truncate font-mono">{showInvisible(path)}</span>
              <span className="text-muted">{status}</span>
            </label>
          ))}
          {!draft.files.length && <p className="text-muted">No file has uncommitted changes.</p>}
        </fieldset>
        <FormActions verb="Commit" action={commit} disabled={!message.value.trim()} onCancel={finish} />
      </form>
      {question}
    </Dialog>
  )
}

function PullRequestDialog({ run, draft, onClose }: Props) {
  const title = useKeptText('pull request title', draft.title, [run])
  const body = useKeptText('pull request body', draft.body, [run])
  function finish() {
    title.discard()
    body.discard()
    onClose()
  }
  const [link, setLink] = useState<Proposed>()
  const { guarded, question } = useHookQuestion()
  const open = useAction(async () => {
    const done = await guarded<Proposed>((approved) =>
      engine.call('openPullRequest', { run, label: title.value, text: body.value, approved }),
    )
    if (done?.problem) setLink(done)
    else if (done) finish()
  })
  if (link)
    return (
      <Dialog
        title={`Pushed ${link.branch}`}
        description={`${link.problem} Open the pull request at ${link.url}`}
        onClose={onClose}
      >
        <DialogActions>
          <Button variant="primary" onClick={() => desktop.openExternal(link.url).then(onClose, showFailure)}>
            Open in the browser
          </Button>
        </DialogActions>
      </Dialog>
    )
  const leftOut = draft.files.length ? ` It leaves out ${plural(draft.files.length, 'uncommitted file')}.` : ''
  return (
    <Dialog
      title="Open a pull request"
      description={`This pushes ${draft.branch ?? 'the branch'} first.${leftOut}`}
      className="w-[520px]"
      onClose={onClose}
    >
      <form onSubmit={open.run} className="flex flex-col gap-3">
        <input aria-label="Title" className="field" {...title.field} />
        <textarea aria-label="Description" placeholder="Description" className={TEXT_BOX} {...body.field} />
        <FormActions verb="Open pull request" action={open} disabled={!title.value.trim()} onCancel={finish} />
      </form>
      {question}
    </Dialog>
  )
}

/** Commit, Push and Open pull request, for a conversation. */
export function ShipButtons({ run }: { run: RunKey }) {
  const isOwner = useIsOwner()
  const hasPullRequest = useRun(run)?.pullRequest?.state === 'open'
  const [dialog, setDialog] = useState<{ View: typeof CommitDialog; draft: ShipDraft }>()
  const { guarded, question } = useHookQuestion()
  const show = (View: typeof CommitDialog) => () =>
    engine.call('shipDraft', { run }).then((draft) => setDialog({ View, draft }), showFailure)
  const push = useAction(() =>
    guarded<Pushed>((approved) => engine.call('push', { run, approved })).then(
      (done) => done && showDone(`Pushed ${done.branch} to ${done.remote}.`),
      showFailure,
    ),
  )
  if (!isOwner) return null
  return (
    <>
      <Button onClick={show(CommitDialog)}>Commit</Button>
      <Button aria-busy={push.pending} onClick={push.run}>
        Push
      </Button>
      {!hasPullRequest && <Button onClick={show(PullRequestDialog)}>Open pull request</Button>}
      {dialog && <dialog.View run={run} draft={dialog.draft} onClose={() => setDialog(undefined)} />}
      {question}
    </>
  )
}
