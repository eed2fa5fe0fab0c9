//! A sheet as a web page, or as a part of one.

use super::{ALL_FLAG, Form, Item, Section, Sheet, plot};
use crate::{
    html::{document, inline},
    phrase::sentence,
    safe,
};

impl Sheet {
    /// The answer as a page that needs no other file.
    pub fn html(&self, all: bool) -> String {
        document(&self.title, &self.lead, "", "", &self.html_body(all))
    }

    /// What comes below the title, for a part of another page.
    pub(crate) fn html_part(&self) -> String {
        format!("<p>{}</p>\n{}", inline(&self.lead), self.html_body(false))
    }

    fn html_body(&self, all: bool) -> String {
        let cut = self.cut(self.wanted(all));
        let remark = Some(cut.remark(ALL_FLAG)).filter(|remark| !remark.is_empty());
        let remark = remark.map(|remark| format!("<p class=\"dim\">{}</p>\n", inline(&sentence(remark))));
        let sections = cut.sections.iter().map(Section::html);
        [plot::html(&self.plots)].into_iter().chain(sections).chain(remark).collect()
    }
}

impl Section {
    fn html(&self) -> String {
        let each = |draw: fn(&Item) -> String| self.items.iter().map(draw).collect::<String>();
        let body = match &self.form {
            Form::Words => each(|item| format!("<p>{}</p>\n", inline(&item.cells[0]))),
            Form::Facts => format!("<dl>{}</dl>", self.paragraphs().map(definition).collect::<String>()),
            Form::Table(headings) => {
                let head: String = headings.iter().map(|it| format!("<th>{}</th>", safe::html(it))).collect();
                let lines = each(|item| {
                    let cells: Vec<_> = item.cells.iter().map(inline).collect();
                    format!("<tr><td>{}</td></tr>\n", cells.join("</td><td>"))
                });
                format!("<div class=\"scroll\"><table><thead><tr>{head}</tr></thead>\n{lines}</table></div>")
            }
            Form::Log => format!("<pre>{}</pre>", each(log_line)),
        };
        let heading = if self.heading.is_empty() {
            String::new()
        } else {
            format!("<h4>{}</h4>", inline(&self.heading))
        };
        format!("<section>{heading}{body}</section>\n")
    }
}

fn definition(facts: &[Item]) -> String {
    let words: String = facts.iter().map(|fact| format!("<dd>{}</dd>", inline(&fact.cells[1]))).collect();
    format!("<dt>{}</dt>{words}\n", inline(&facts[0].cells[0]))
}

fn log_line(item: &Item) -> String {
    let [number, text] = [0, 1].map(|cell| safe::html(&item.cells[cell].text()));
    let text = if item.is_marked { format!("<b>{text}</b>") } else { text };
    format!("<span class=\"dim\">{number:>7}</span> {text}\n")
}
