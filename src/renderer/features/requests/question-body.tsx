import type { Answer, Question } from '../../../protocol/requests'
import { stripEscapes } from '../../../protocol/text'
import { useDraft } from '../../state/use-draft'
import { Button } from '../../ui/button'
import { Markdown } from '../../ui/markdown/markdown'

interface Props {
  id: number
  question: Question
  onAnswer: (answer: Answer) => void
}

export function QuestionBody({ id, question: { question, options }, onAnswer }: Props) {
  const [draft, setDraft] = useDraft(`answer:${id}`, { durable: false })
  return (
    <>
      <Markdown text={question} />
      <form
        className="flex flex-wrap items-center gap-2"
        onSubmit={(event) => {
          event.preventDefault()
          if (draft.text.trim()) onAnswer({ kind: 'text', text: draft.text })
        }}
      >
        {[...new Set(options)].map((text) => (
          <Button
            key={text}
            className="wrap-anywhere max-w-full py-0.5 text-left"
            onClick={() => onAnswer({ kind: 'text', text })}
          >
            {stripEscapes(text)}
          </Button>
        ))}
        <span className="flex min-w-44 flex-1 gap-2">
          <input
            aria-label="Answer"
            placeholder={options.length > 0 ? 'or type an answer…' : 'Type an answer…'}
            value={draft.text}
            onChange={({ target }) => setDraft({ text: target.value })}
            className={`field h-[26px] flex-1 ${options.length > 0 ? 'not-focus:placeholder-shown:border-transparent not-focus:placeholder-shown:bg-transparent' : ''}`}
          />
          {draft.text.trim() && (
            <Button type="submit" variant="primary">
              Reply
            </Button>
          )}
        </span>
      </form>
    </>
  )
}
