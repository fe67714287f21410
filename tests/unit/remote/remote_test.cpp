// Nothing here makes a request.
#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "core/random.hpp"
#include "io/url.hpp"
#include "reelfeed/store.hpp"
#include "remote/aws_config.hpp"
#include "remote/aws_signature.hpp"
#include "remote/secrets.hpp"
#include "storage/remote_packets.hpp"

namespace reelfeed {
namespace {

TEST(SigningHeaders, GiveTheSignaturesOfBotocore) {
  const auto signature = [](const std::string& url, const std::string& secret, const char* token) {
    AwsConfig config;
    config.key_id = "id";
    config.secret = secret;
    config.token = token;
    const std::string line = signing_headers(url, config, "eu-west-3", 1'700'000'000).back();
    return line.substr(line.rfind('=') + 1);
  };
  EXPECT_EQ(signature("https://b.s3.eu-west-3.amazonaws.com/x/../a%20b%2B.mp4", "se/cr+et", ""),
            "464b6077cc29535c6dbe29bcb9276007c8a02f4d042eb3e8288dbec17529d525");
  EXPECT_EQ(
      signature(
          "http://localhost:9000/b/?continuation-token=a%2Bb%3D&list-type=2&prefix=c%2B%2B%2F",
          std::string(80, 's'), "t0ken"),
      "f7190a300ca9b571fb13384177f61d51530af8268aa022aa115945fc02e2a768");
}

TEST(BucketUrl, HasTheBucketInTheHostOnlyWhereThatWorks) {
  AwsConfig config;
  EXPECT_EQ(bucket_url(config, "data", "eu-west-1"), "https://data.s3.eu-west-1.amazonaws.com/");
  EXPECT_EQ(bucket_url(config, "my.data", "us-east-1"),
            "https://s3.us-east-1.amazonaws.com/my.data/");
  EXPECT_EQ(bucket_url(config, "data", "cn-north-1"),
            "https://data.s3.cn-north-1.amazonaws.com.cn/");
  // No bucket's name can lead the credentials to another host.
  EXPECT_EQ(bucket_url(config, "other.test#", "us-east-1"),
            "https://s3.us-east-1.amazonaws.com/other.test%23/");
  config.endpoint = "http://store.test:9000/s3/";
  EXPECT_EQ(bucket_url(config, "data", "auto"), "http://store.test:9000/s3/data/");
  config.addressing_style = "virtual";
  EXPECT_EQ(bucket_url(config, "data", "auto"), "http://data.store.test:9000/s3/");
}

TEST(Url, LiesUnderAPrefixAsUnderAFolder) {
  for (const char* url : {"https://a.test/v", "HTTPS://A.test/v/x..y/b.mp4", "https://a.test/%76/b",
                          "https://me@a.test/v/b?next=/../"}) {
    EXPECT_TRUE(lies_under(url, "https://a.test/v")) << url;
  }
  for (const char* url :
       {"https://a.test/videos/b", "http://a.test/v/b", "https://a.test.other.test/v/b",
        "https://a.test@other.test/v/b", "https://a.test:8/v/b", "https://a.test/v/../b",
        "https://a.test/v/%2E%2e%2fb", "https://a.test/v/..\\b", "https://a.test/v/..", "/v/b"}) {
    EXPECT_FALSE(lies_under(url, "https://a.test/v")) << url;
  }
  EXPECT_TRUE(lies_under("s3://any/b", "s3://"));
  EXPECT_FALSE(lies_under("s3://any/b", ""));
}

TEST(Url, KeepsItsNameWhenItIsSignedAgain) {
  for (const std::string query :
       {"X-Amz-Date=1&X-Amz-Signature=", "Expires=1&Key-Pair-Id=k&Signature=",
        "X-Goog-Date=1&X-Goog-Signature=", "sv=1&se=2&sp=r&sig="}) {
    const std::string name = admit_url("https://signed.test/a b.mp4?" + query + "old");
    EXPECT_EQ(name, "https://signed.test/a b.mp4");
    EXPECT_EQ(admit_url("https://signed.test/a b.mp4?" + query + "new"), name);
    EXPECT_EQ(target_of(name).url, "https://signed.test/a%20b.mp4?" + query + "new");
  }
  const std::string tagged = admit_url("https://signed.test/get?id=1");
  EXPECT_NE(tagged, admit_url("https://signed.test/get?id=2"));
  EXPECT_EQ(admit_url(tagged), tagged);
  EXPECT_EQ(target_of(tagged).url, "https://signed.test/get?id=1");
  EXPECT_EQ(admit_url("S3://bucket/what?.mp4"), "s3://bucket/what?.mp4");
}

TEST(Url, LosesItsSecretsInAnyText) {
  EXPECT_EQ(without_secrets("'https://me:pw@a.test/x y?k=1' and http://b.test/?k=2 fail"),
            "'https://a.test/x y' and http://b.test/ fail");
  EXPECT_EQ(without_secrets("http://a.test/x leads to https://me:pw@b.test/y?k=1"),
            "http://a.test/x leads to https://b.test/y");
  EXPECT_EQ(without_secrets("what? http is no URL"), "what? http is no URL");
}

TEST(MergeRegions, CoversTheSameBytesAndOnlyNarrowGaps) {
  Random random{7};
  for (int trial = 0; trial < 500; ++trial) {
    const std::int64_t widest = random.below(6);
    std::vector<Region> regions(1 + random.below(8));
    std::string wanted(120, '.');
    for (Region& region : regions) {
      region = {random.below(100), 1 + random.below(12)};
      wanted.replace(region.offset, region.size, region.size, '#');
    }
    for (std::int64_t gap = 1; gap <= widest; ++gap) {
      const std::string hole = '#' + std::string(gap, '.') + '#';
      for (std::size_t at = 0; (at = wanted.find(hole)) != std::string::npos;) {
        wanted.replace(at, hole.size(), hole.size(), '#');
      }
    }
    std::string covered(120, '.');
    std::int64_t end = -1;
    for (const Region region : merge_regions(regions, widest)) {
      ASSERT_GT(region.offset, end);
      covered.replace(region.offset, region.size, region.size, '#');
      end = region.end();
    }
    ASSERT_EQ(covered, wanted);
  }
}

}  // namespace
}  // namespace reelfeed
