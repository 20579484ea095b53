// What is said of a line: the person's comments, and reviewers' findings.
import { Pencil, Trash2 } from 'lucide-react'
import { type KeyboardEvent, type SyntheticEvent, useEffect, useRef } from 'react'
import { showInvisible, stripEscapes } from '../../../protocol/text'
import { Button, IconButton } from '../../ui/button'
import { Chip } from '../../ui/chip'
import { type Finding, SEVERITY_TONES } from '../children/review'
import type { Line } from './hunks'
import { type Comment, linesText } from './notes'
import type { Remark, ShownFile } from './rows'
import { focusList, useActions } from './use-review'

const CARD = 'wrap-anywhere flex flex-col gap-1 rounded-card border px-3 py-2 font-sans text-[13px] leading-5'

function Editor({ comment: { id, text, typed = '' } }: { comment: Comment }) {
  const { notes } = useActions()
  const box = useRef<HTMLTextAreaElement>(null)
  // A box that only scrolls back into view must not take the keyboard from another.
  const isUntouched = useRef(typed === text).current
  useEffect(() => {
    if (isUntouched) box.current?.focus()
  }, [isUntouched])

  function close(event: SyntheticEvent, kept: string) {
    event.preventDefault()
    if (kept) notes.edit(id, { text: kept, typed: undefined })
    else notes.remove(id)
    focusList()
  }
  function onKeyDown(event: KeyboardEvent) {
    if (event.nativeEvent.isComposing) return
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) close(event, typed.trim())
    // What was typed is not lost to one key.
    else if (event.key === 'Escape') close(event, typed.trim() || text)
  }
  return (
    <>
      <textarea
        ref={box}
        aria-label="Comment"
        className="field field-sizing-content h-auto min-h-14 resize-none py-1.5"
        value={typed}
        onChange={({ target }) => notes.edit(id, { typed: target.value })}
        onKeyDown={onKeyDown}
      />
      <div className="flex flex-wrap justify-end gap-1.5">
        <Button variant="ghost" onClick={(event) => close(event, text)}>
          Cancel
        </Button>
        <Button variant="primary" disabled={!typed.trim()} onClick={(event) => close(event, typed.trim())}>
          {text ? 'Save comment' : 'Add comment'}
        </Button>
      </div>
    </>
  )
}

function CommentCard({ comment, isLoose }: { comment: Comment; isLoose: boolean }) {
  const { notes } = useActions()
  const { id, path, quote, text, typed } = comment
  return (
    <div className={`${CARD} border-line-strong bg-card`}>
      <div className="flex items-center gap-2">
        <span className="shrink-0 font-semibold">You</span>
        <span className="flex-1 text-muted text-sm">
          {isLoose && `${showInvisible(path)}, `}
          {linesText(comment)} · not sent yet
        </span>
        {typed === undefined && (
          <>
            <IconButton icon={Pencil} label="Edit comment" onClick={() => notes.edit(id, { typed: text })} />
            <IconButton icon={Trash2} label="Delete comment" onClick={() => notes.remove(id)} />
          </>
        )}
      </div>
      {isLoose && <pre className="line-clamp-4 whitespace-pre-wrap text-muted text-sm">{showInvisible(quote)}</pre>}
      {typed === undefined ? <p className="whitespace-pre-wrap">{text}</p> : <Editor comment={comment} />}
    </div>
  )
}

function FindingCard({ finding, file, line }: { finding: Finding; file: ShownFile; line?: Line }) {
  const actions = useActions()
  const { by, severity, line: number = 1 } = finding
  const text = stripEscapes(finding.text)
  const isTaken = file.remarks.some((remark) => 'comment' in remark && remark.comment.text === text)
  const take = () => actions.comment(file, line ? [line] : [], { text }, { side: 'new', from: number, to: number })
  return (
    <div className={`${CARD} border-warn/50 bg-warn-soft`}>
      <div className="flex flex-wrap items-center gap-x-2">
        <span className="font-semibold">{by?.join(', ')}</span>
        {severity && <Chip tone={SEVERITY_TONES[severity.toLowerCase()]}>{severity}</Chip>}
        {!line && finding.line && <span className="text-muted text-sm">line {number}</span>}
        {!isTaken && (
          <Button className="ml-auto" onClick={take}>
            Add to my comments
          </Button>
        )}
      </div>
      <p className="whitespace-pre-wrap">{text}</p>
    </div>
  )
}

/** Without `line` it stands apart from the code, and so says what it is about. */
export function RemarkCard({ remark, file, line }: { remark: Remark; file?: ShownFile; line?: Line }) {
  if ('comment' in remark) return <CommentCard comment={remark.comment} isLoose={!line} />
  return file && <FindingCard finding={remark.finding} file={file} line={line} />
}
