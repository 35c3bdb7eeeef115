//! Looking for a quotation on a web page.

use mcpassay_model::Lookup;
use url::Url;

use crate::Collector;
use crate::gateway::Request;

pub const SERVICE: &str = "web page";
pub const MAX_PAGE_BYTES: usize = 4 << 20;

/// Letters and digits alone, so that markup, line breaks and the style of dashes and quotes make no difference.
fn bare(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// A page's text without its tags, comments, scripts, styles and entities.
fn prose(page: &str) -> String {
    const UNSEEN: [(&str, &str); 4] = [("<!--", "-->"), ("<script", "</script>"), ("<style", "</style>"), ("<", ">")];
    let (mut text, mut rest) = (String::new(), page);
    while let Some(start) = rest.find(['<', '&']) {
        text.push_str(&rest[..start]);
        rest = &rest[start..];
        let end = match UNSEEN.iter().find(|(opening, _)| rest.starts_with(opening)) {
            Some((_, closing)) => rest.find(closing).map_or(rest.len(), |at| at + closing.len()),
            None => rest.bytes().take(10).position(|byte| byte == b';').map_or(1, |at| at + 1),
        };
        rest = &rest[end..];
    }
    text + rest
}

impl Collector<'_> {
    /// Whether the page holds the quotation. A redirect to another site counts as a failure, since the address says
    /// whose words they are.
    pub async fn page_says(&self, url: Url, quotation: &str) -> Lookup<bool> {
        let trail = self.gateway.trail();
        let read = async {
            let request =
                Request::new(SERVICE, url).accepting("text/html, text/*").up_to(MAX_PAGE_BYTES).staying_home();
            let reply = trail.send(&request).await?;
            let page = String::from_utf8_lossy(reply.content()?);
            Ok(Some(
                bare(&if reply.is_web_page() { prose(&page) } else { page.into_owned() }).contains(&bare(quotation)),
            ))
        };
        trail.conclude(read.await)
    }
}
