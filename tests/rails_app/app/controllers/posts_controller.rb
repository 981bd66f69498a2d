# frozen_string_literal: true

class PostsController < ActionController::Base
  layout "application"
  before_action { session[:visits] = session[:visits].to_i + 1 }

  def index
    @posts = Post.newest(10).includes(:author, :comments)
    respond_to do |format|
      format.html
      format.json { render json: @posts.as_json(include: %i[author comments], methods: :fingerprint) }
    end
  end

  def show
    @post = Post.find(params[:id])
  end

  def fast
    render json: { posts: Post.count }
  end

  # Slow as real pages are: a query for each comment's author.
  def slow
    @posts = Post.newest(20)
  end

  # Returns at once. Its partial then counts each post's comments.
  def popular
    @posts = Post.newest(40)
  end
end
