#include "report/html/page.hpp"

#include "report/escape.hpp"

namespace tilecast {

namespace embedded {
std::string_view head_html();
std::string_view page_css();
std::string_view common_js();
}  // namespace embedded

std::string html_page(const std::string& title, std::string_view body, const Json& data,
                      std::string_view script, std::map<std::string_view, std::string> parts) {
  parts["title"] = markup_text(title);
  parts["style"] = embedded::page_css();
  parts["data"] = script_text(data.dump(-1, ' ', false, Json::error_handler_t::replace));
  parts["script"] = std::string(embedded::common_js()).append(script);
  return fill_in(std::string(embedded::head_html()).append(body), parts);
}

}  // namespace tilecast
