#include "remote/s3_xml.hpp"

#include <algorithm>
#include <cctype>
#include <pugixml.hpp>

#include "io/url.hpp"

namespace reelfeed {

Store::Page parse_s3_listing(std::string_view xml, std::string_view prefix) {
  pugi::xml_document document;
  const bool parsed = document.load_buffer(xml.data(), xml.size());
  const pugi::xml_node result = document.child("ListBucketResult");
  if (!result) throw InputError("the server's answer is no S3 listing; is the endpoint right?");
  if (!parsed) throw TransientError("the server's listing is cut short or damaged");
  // Not every server encodes the names when it is asked to.
  const bool encoded = std::string_view(result.child_value("EncodingType")) == "url";
  Store::Page page;
  for (const pugi::xml_node entry : result) {
    const std::string_view kind = entry.name();
    if (kind != "Contents" && kind != "CommonPrefixes") continue;
    std::string name = entry.child_value(kind == "Contents" ? "Key" : "Prefix");
    if (encoded) {
      std::ranges::replace(name, '+', ' ');
      name = percent_decode(name);
    }
    if (name.starts_with(prefix)) page.names.push_back(name.substr(prefix.size()));
  }
  if (std::string_view(result.child_value("IsTruncated")) != "true") return page;
  page.next = result.child_value("NextContinuationToken");
  if (page.next.empty()) throw InputError("the server's listing is incomplete, with no next page");
  return page;
}

std::string s3_error_code(std::string_view xml) {
  constexpr std::size_t kLongestCode = 48;
  pugi::xml_document document;
  document.load_buffer(xml.data(), xml.size());
  const std::string code = document.child("Error").child_value("Code");
  const bool word = std::ranges::all_of(code, [](unsigned char c) { return std::isalnum(c) != 0; });
  return word && code.size() <= kLongestCode ? code : "";
}

}  // namespace reelfeed
